! Makes the mistake that its argument names.
program mistakes
  use shmem
  implicit none
  character(20) :: mistake
  integer, save :: grid(4, 4)
  real, save :: reals(4)
  integer, allocatable :: unshared(:)
  real, pointer :: heap(:)
  integer(8) :: address
  integer :: code
  type(shmem_team_config_t) :: config

  call get_command_argument(1, mistake)
  call shmem_init
  unshared = [1, 2]
  select case (mistake)
  case ('section'); call shmem_sum_reduce(SHMEM_TEAM_WORLD, grid(1, :), grid(:, 2), 4)
  case ('short'); call shmem_put(grid(1, :), grid, 5, 0)
  case ('strided'); call shmem_iput(grid(:, 1), grid(:, 2), 2, 1, 3, 0)
  case ('bytes'); call shmem_putmem(reals, grid, 17, 0)
  case ('types'); call shmem_get(reals, grid, 4, 0)
  case ('bitwise'); call shmem_and_reduce(SHMEM_TEAM_WORLD, reals, reals, 4)
  case ('negative'); call shmem_put(grid, grid, -1, 0)
  case ('private'); call shmem_put(unshared, grid, 2, 0)
  case ('rank'); call shmemx_allocate(heap, [2, 2])
  case ('status'); call shmem_team_get_config(SHMEM_TEAM_INVALID, config=config)
  case ('overrun'); call shmem_put(reals(3), reals(1), 4, 1 - shmem_my_pe())
  case ('old_pe'); call shmem_integer_put(grid, grid, 1, 2)
  case ('old_length'); call shpalloc(address, 0, code, 1)
  case ('old_mismatch'); call shpalloc(address, 1 + shmem_my_pe(), code, 1)
  case ('lock'); call shmem_set_lock(grid(1, 1))  ! The holder goes on to finalize.
  end select
  call shmem_finalize
end program
