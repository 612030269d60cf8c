! Each PE writes its number into the next PE's memory.
program hello
  use shmem
  implicit none
  integer, save :: from  ! SAVE makes it symmetric.
  integer :: me, n

  call shmem_init
  me = shmem_my_pe()
  n = shmem_n_pes()
  call shmem_p(from, me, mod(me + 1, n))
  call shmem_barrier_all
  print '(3(a, i0))', 'PE ', me, ' of ', n, ' got a hello from PE ', from
  call shmem_finalize
end program
