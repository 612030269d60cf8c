! Calls every generic name of the module. It prints only what fails.
module support
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  use shmem
  implicit none
  integer :: me, n, left, right
  integer(int64) :: heard = 0
contains
  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print *, 'PE', me, 'failed: ', what
    call shmem_global_exit(1)
  end subroutine

  subroutine on_message(message) bind(c)
    type(shmemx_am_message_t), intent(in) :: message
    integer(int64), pointer :: args(:)
    call c_f_pointer(message%args, args, [message%nargs])
    heard = heard + sum(args) + message%pe
  end subroutine
end module

program modern
  use support
  implicit none
  integer :: provided

  call shmem_init_thread(SHMEM_THREAD_MULTIPLE, provided)
  call shmem_init
  me = shmem_my_pe()
  n = shmem_n_pes()
  left = modulo(me - 1, n)
  right = modulo(me + 1, n)
  call queries
  call allocation
  call transfers
  call sections
  call atomics
  call signals
  call waits
  call teams_and_contexts
  call collectives
  call locks
  call messages
  call extensions
  call shmem_finalize
  call shmem_finalize

contains

  subroutine queries
    character(SHMEM_MAX_NAME_LEN) :: name
    character(3) :: short
    integer :: major, minor, flag
    integer, save, target :: saved
    integer, pointer :: own

    call shmem_query_thread(provided)
    call shmem_query_initialized(flag)
    call expect(provided == SHMEM_THREAD_MULTIPLE .and. flag /= 0, 'thread level')
    call shmem_info_get_version(major, minor)
    call shmem_info_get_name(name)
    call shmem_info_get_name(short)
    call expect(major == 1 .and. minor == SHMEM_MINOR_VERSION, 'version')
    call expect(name == SHMEM_VENDOR_STRING .and. short == 'Iso', 'name')
    call expect(logical(shmem_pe_accessible(right) .and. .not. shmem_pe_accessible(n)), 'pe')
    call expect(logical(shmem_addr_accessible(saved, right)), 'a saved variable')
    call expect(logical(shmem_addr_accessible(heard, right)), 'a module variable')
    call expect(logical(.not. shmem_addr_accessible(flag, right)), 'a local variable')
    call c_f_pointer(shmem_ptr(saved, me), own)
    call expect(associated(own, saved), 'ptr')
    call expect(c_associated(shmem_team_ptr(SHMEM_TEAM_WORLD, c_loc(saved), me), c_loc(saved)), &
                'team_ptr of a c_ptr')
    call shmem_pcontrol(1)
  end subroutine

  subroutine allocation
    real(real64), pointer :: grid(:, :) => null(), scalar => null()
    complex, pointer, contiguous :: empty(:) => null()
    integer, pointer :: words(:)
    type(c_ptr) :: block
    type(shmemx_heap_usage_t) :: usage
    integer :: stat

    call shmemx_allocate(grid, [4, 2], lower=[0, -1])
    call expect(all(lbound(grid) == [0, -1]) .and. all(ubound(grid) == [4, 2]), 'bounds')
    grid = 0
    call shmem_barrier_all
    call shmem_p(grid(4, 2), me + 0.5d0, right)
    call shmem_barrier_all
    call expect(nint(2 * sum(grid)) == 2 * left + 1 .and. grid(4, 2) > 0, 'the last element')
    call shmemx_deallocate(grid)
    call expect(.not. associated(grid), 'deallocate')
    call shmemx_allocate(grid, [huge(0), huge(0)], stat=stat)
    call expect(stat /= 0 .and. .not. associated(grid), 'too large')
    call shmemx_allocate(empty, [-3])
    call expect(associated(empty) .and. size(empty) == 0, 'empty')
    call shmemx_deallocate(empty)
    call shmemx_allocate(scalar)
    call expect(logical(shmem_addr_accessible(scalar, right)), 'scalar')
    call shmemx_deallocate(scalar)

    block = shmem_calloc(3, 4)
    call c_f_pointer(block, words, [3])
    words(3) = 7
    block = shmem_realloc(block, 4000_c_size_t)
    call c_f_pointer(block, words, [1000])
    call expect(all(words(:3) == [0, 0, 7]), 'realloc')
    call shmem_free(block)
    block = shmem_align(4096, 8)
    call expect(mod(transfer(block, 0_c_intptr_t), 4096_c_intptr_t) == 0, 'align')
    call shmem_free(block)
    call shmem_free(shmem_malloc(8))
    call shmem_free(shmem_malloc_with_hints(8, SHMEM_MALLOC_ATOMICS_REMOTE))
    call shmemx_heap_usage(usage)
    call expect(usage%used == 0 .and. usage%size > 0, 'everything is free')
  end subroutine

  subroutine transfers
    type particle
      real :: position(3)
      integer :: id
    end type
    type(particle), save :: there(2)
    logical, save :: flags(2, 2, 2)
    character(5), save :: names(2)
    integer(int8), save :: byte
    integer, save :: row(8)
    integer :: got(8), i

    row = 0
    call shmem_barrier_all
    call shmem_put(there, [particle(1., me), particle(2., -me)], 2, right)
    call shmem_put(flags, [(i > 2, i=1, 8)], 8_c_size_t, right)
    call shmem_put_nbi(names, ['first', 'other'], 2, right)
    call shmem_p(byte, int(me, int8), right)
    call shmem_put_nbi(row(1), [me, me] + 1, 2, right)  ! The source is a temporary.
    call shmem_putmem(row(3), 30, 4, right)
    call shmem_putmem_nbi(row(4), 40, 4, right)
    call shmem_fence
    call shmem_iput(row(5), [50, 0, 0, 70], 2, 3, 2, right)
    call shmem_ibput(row(6:), [60, 80], 2, 1, 1, 2, right)
    call shmem_pe_quiet([right], 1)
    call shmem_barrier_all
    call expect(all(there%id == [left, -left]) .and. nint(there(2)%position(3)) == 2, 'derived')
    call expect(count(flags) == 6 .and. names(2) == 'other' .and. byte == left, 'other types')
    call expect(all(row == [left + 1, left + 1, (10 * i, i=3, 8)]), 'puts')

    call shmem_get(got, row, 2, right)
    call shmem_get_nbi(got(3), row(3), 1, right)
    call shmem_getmem(got(4), row(4), 4, right)
    call shmem_getmem_nbi(got(5), row(5), 4, right)
    call shmem_iget(got(6), row(6), 2, 2, 2, right)
    call shmem_ibget(got(7), row(7), 1, 1, 1, 1, right)
    call shmem_quiet
    call expect(all(got == [me + 1, me + 1, (10 * i, i=3, 8)]), 'gets')
    call expect(shmem_g(byte, right) == me, 'g')
    call by_assumed_size(got, row)
    call shmem_sync_all
  end subroutine

  subroutine by_assumed_size(dest, source)
    integer :: dest(2, *), source(*)
    dest(2, 4) = 0
    call shmem_get(dest, source, 8, right)
    call expect(dest(2, 4) == 80, 'assumed size')
  end subroutine

  ! Each transfer is repeated as an assignment, which the compiler gets right.
  subroutine sections
    type pair
      integer(int8) :: tag
      integer :: value
    end type
    type(pair), save :: pairs(4)
    integer, save :: box(4, 5, 3)
    integer :: wanted(4, 5, 3), numbers(6, 6), got(6, 6), i

    numbers = reshape([(i, i=1, 36)], [6, 6])
    box = 0
    wanted = 0
    pairs = pair(9_int8, 0)
    call shmem_barrier_all
    call shmem_put(box(1, :, 1), numbers(2, :), 5, right)
    wanted(1, :, 1) = numbers(2, :5)
    call shmem_put_nbi(box(2:4, 5:1:-2, 2:3), numbers(6:1:-1, ::2), 18, right)
    wanted(2:4, 5:1:-2, 2:3) = reshape(numbers(6:1:-1, ::2), [3, 3, 2])
    call shmem_put(box(1:1, :, 2:3), numbers, 7, right)
    wanted(1, :, 2) = numbers(:5, 1)
    wanted(1, :2, 3) = [6, 7]
    call shmem_put(box(1, 5:4, 1), numbers(1, :), 0, right)
    call shmem_put(pairs%value, numbers(:, 1), 4, right)
    call shmem_barrier_all
    call expect(all(box == wanted), 'puts of sections')
    call expect(all(pairs%value == [1, 2, 3, 4]) .and. all(pairs%tag == 9), 'put of a component')

    got = 0
    call shmem_get_nbi(got(::2, 2:6), box(2:4, :, 2), 15, right)
    call shmem_quiet
    call expect(all(got(::2, 2:6) == wanted(2:4, :, 2)), 'get of a section')
    call expect(sum(got) == sum(wanted(2:4, :, 2)), 'nothing else is written')
    call shmem_barrier_all
  end subroutine

  subroutine atomics
    integer(int64), save :: long = 0
    integer(int32), save :: word = 0
    real(real64), save :: number = 0
    integer(int64) :: old(8)

    call shmem_atomic_set(long, 2_int64**40, right)
    call shmem_atomic_set(number, 1.5d0, right)
    call shmem_atomic_set(word, 12, right)
    call shmem_fence
    call shmem_atomic_add(long, -1, right)
    call shmem_atomic_inc(long, right)
    call shmem_atomic_and(word, 6, right)
    call shmem_atomic_or(word, 1, right)
    call shmem_atomic_xor(word, 3, right)
    call shmem_quiet
    call expect(shmem_atomic_fetch_add(long, 2, right) == 2_int64**40, 'fetch_add')
    call expect(shmem_atomic_fetch_inc(long, right) == 2_int64**40 + 2, 'fetch_inc')
    call expect(shmem_atomic_swap(long, 5, right) == 2_int64**40 + 3, 'swap')
    call expect(shmem_atomic_compare_swap(long, 5, 12, right) == 5, 'compare_swap')
    call expect(nint(2 * shmem_atomic_fetch(number, right)) == 3, 'fetch')
    call expect(shmem_atomic_fetch_and(word, 3, right) == 6, 'fetch_and')
    call expect(shmem_atomic_fetch_or(word, 8, right) == 2, 'fetch_or')
    call expect(shmem_atomic_fetch_xor(word, 8, right) == 10, 'fetch_xor')

    call shmem_atomic_fetch_and_nbi(old(1), long, 6, right); call shmem_quiet
    call shmem_atomic_fetch_or_nbi(old(2), long, 1, right); call shmem_quiet
    call shmem_atomic_fetch_xor_nbi(old(3), long, 3, right); call shmem_quiet
    call shmem_atomic_fetch_add_nbi(old(4), long, 4, right); call shmem_quiet
    call shmem_atomic_fetch_inc_nbi(old(5), long, right); call shmem_quiet
    call shmem_atomic_swap_nbi(old(6), long, 1, right); call shmem_quiet
    call shmem_atomic_compare_swap_nbi(old(7), long, 1, 9, right); call shmem_quiet
    call shmem_atomic_fetch_nbi(old(8), long, right); call shmem_quiet
    call expect(all(old == [12, 4, 5, 6, 10, 11, 1, 9]), 'non-blocking atomics')
  end subroutine

  subroutine signals
    integer(int64), save :: signal = 0
    integer, save :: data(4)

    call shmem_ctx_signal_set(SHMEM_CTX_DEFAULT, signal, 10, right)
    call shmem_fence
    call shmem_ctx_signal_add(SHMEM_CTX_DEFAULT, signal, 6_int64, right)
    call shmem_put_signal(data(1), me, 1, signal, 1, SHMEM_SIGNAL_ADD, right)
    call shmem_put_signal_nbi(data(2), me + 1, 1, signal, 1_int64, SHMEM_SIGNAL_ADD, right)
    call shmem_putmem_signal(data(3), me + 2, 4, signal, 1, SHMEM_SIGNAL_ADD, right)
    call shmem_putmem_signal_nbi(data(4), me + 3, 4, signal, 1, SHMEM_SIGNAL_ADD, right)
    call expect(shmem_signal_wait_until(signal, SHMEM_CMP_GE, 20) == 20, 'signal_wait_until')
    call expect(all(data == left + [0, 1, 2, 3]), 'put_signal')
    call expect(shmem_signal_fetch(signal) == 20, 'signal_fetch')
  end subroutine

  subroutine waits
    integer, save :: flags(3) = 0
    integer, parameter :: EQ = SHMEM_CMP_EQ, last(3) = [1, 1, 0], each(3) = [0, 5, 9]
    integer(c_size_t) :: which(3)

    call shmem_atomic_set(flags(2), 5, right)
    call shmem_wait_until(flags(2), EQ, 5)
    call shmem_wait_until_all(flags, 3, last, EQ, 0)
    call shmem_wait_until_all_vector(flags, 2, cmp=EQ, cmp_values=each)
    call expect(logical(shmem_test(flags(2), EQ, 5)), 'test')
    call expect(logical(.not. shmem_test_all(flags, 3, cmp=EQ, cmp_value=0)), 'test_all')
    call expect(logical(shmem_test_all_vector(flags, 2, null(), EQ, each)), 'test_all_vector')
    call expect(shmem_wait_until_any(flags, 3, cmp=EQ, cmp_value=5) == 2, 'any counts from 1')
    call expect(shmem_wait_until_any_vector(flags, 1, null(), EQ, each) == 1, 'any_vector')
    call expect(shmem_test_any(flags, 3, last, EQ, 5) == 0, 'none is 0')
    call expect(shmem_test_any_vector(flags, 3, last, SHMEM_CMP_LT, each) == 3, 'test_any_vector')
    call expect(shmem_wait_until_some(flags, 3, which, cmp=EQ, cmp_value=0) == 2, 'some')
    call expect(all(which(:2) == [1, 3]), 'some counts from 1')
    call expect(shmem_wait_until_some_vector(flags, 3, which, null(), EQ, each) == 2, 'some_vector')
    call expect(shmem_test_some(flags, 3, which, last, EQ, 0) == 1, 'test_some')
    call expect(shmem_test_some_vector(flags, 3, which, last, EQ, each) == 0, 'test_some_vector')
  end subroutine

  subroutine teams_and_contexts
    type(shmem_team_t) :: evens, row, column, found
    type(shmem_team_config_t) :: config
    type(shmem_ctx_t) :: ctx
    integer, save :: x(2) = 0
    integer :: stat

    call expect(ctx == SHMEM_CTX_INVALID .and. row == SHMEM_TEAM_INVALID, 'handles start invalid')
    call shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, (n + 1) / 2, shmem_team_config_t(2), &
                                  SHMEM_TEAM_NUM_CONTEXTS, evens)
    call expect((evens /= SHMEM_TEAM_INVALID) .eqv. (mod(me, 2) == 0), 'membership')
    call shmem_team_get_config(evens, SHMEM_TEAM_NUM_CONTEXTS, config, stat)
    call expect((stat == 0) .eqv. (mod(me, 2) == 0), 'stat')
    if (stat == 0) then
      call expect(config%num_contexts == 2 .and. shmem_team_my_pe(evens) == me / 2, 'evens')
      call shmem_team_create_ctx(evens, SHMEM_CTX_PRIVATE, ctx)
      call shmem_ctx_get_team(ctx, found)
      call expect(found == evens, 'ctx_get_team')
      call shmem_put(ctx, x, [me, me] + 1, 2, me / 2)
      call shmem_quiet(ctx)
      call expect(all(x == me + 1), 'a context numbers PEs as its team does')
      call shmem_ctx_destroy(ctx)
      call shmem_sync(evens)
    end if
    call shmem_team_destroy(evens)
    call shmem_team_split_2d(SHMEM_TEAM_WORLD, 1, xaxis_team=row, yaxis_team=column)
    call expect(shmem_team_n_pes(row) == 1 .and. shmem_team_n_pes(column) == n, 'split_2d')
    call expect(shmem_team_translate_pe(row, 0, column) == me, 'translate_pe')
    call shmem_team_sync(column)

    call shmem_ctx_create(0, ctx)
    call shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH)
    call shmem_ctx_p(ctx, x(1), 40, right)
    call shmem_ctx_fence(ctx)
    call shmem_atomic_add(ctx, x(1), 2, right)
    call shmem_ctx_session_stop(ctx)
    call shmem_ctx_quiet(ctx)
    call expect(shmem_g(SHMEM_CTX_DEFAULT, x(1), right) == 42, 'contexts')
    call shmem_ctx_destroy(ctx)
  end subroutine

  subroutine collectives
    type(shmem_team_t), parameter :: world = SHMEM_TEAM_WORLD
    integer, save :: mine(16), got(16), bits(3)
    real(real128), save :: quad
    real(c_long_double), save :: extended
    complex(real64), save :: z
    logical, save :: votes(2)
    integer :: i

    mine = [(100 * me + i, i=0, 15)]
    call shmem_broadcast(world, got, mine, 1, n - 1)
    call shmem_broadcastmem(world, got(2), mine(2), 4, 0)
    call expect(all(got(:2) == [100 * (n - 1), 1]), 'broadcast')
    call shmem_sync_all; call shmem_fcollect(world, got, mine, 1)
    call expect(all(got(:n) == [(100 * i, i=0, n - 1)]), 'fcollect')
    call shmem_sync_all; call shmem_fcollectmem(world, got, mine(2), 4)
    call expect(got(n) == 100 * n - 99, 'fcollectmem')
    call shmem_sync_all; call shmem_collect(world, got, mine, me)
    call expect(all(got(:3) == [100, 200, 201]), 'collect')
    call shmem_sync_all; call shmem_collectmem(world, got, mine(2), 4 * me)
    call expect(got(3) == 202, 'collectmem')
    call shmem_sync_all; call shmem_alltoall(world, got, mine, 1)
    call expect(all(got(:n) == [(100 * i + me, i=0, n - 1)]), 'alltoall')
    call shmem_sync_all; call shmem_alltoallmem(world, got, mine, 8)
    call expect(got(3) == 100 + 2 * me, 'alltoallmem')
    call shmem_sync_all; call shmem_alltoalls(world, got, mine, 2, 3, 1)
    call expect(got(3) == 100 + 3 * me, 'alltoalls')
    call shmem_sync_all; call shmem_alltoallsmem(world, got, mine, 4, 4, 1)
    call expect(iand(got(2), 255) == 100 + me, 'alltoallsmem')

    quad = 1 + 2.0_real128**(-100)
    extended = me
    z = (0, 1)
    votes = [.true., me == 0]
    bits = 2**me
    call shmem_sync_all
    call shmem_sum_reduce(world, quad, quad, 1)
    call shmem_max_reduce(world, extended, extended, 1)
    call shmem_prod_reduce(world, z, z, 1)
    call shmem_and_reduce(world, votes, votes, 2)
    call shmem_or_reduce(world, bits(1), bits(1), 1)
    call shmem_xor_reduce(world, bits(2), bits(2), 1)
    call shmem_min_reduce(world, bits(3), bits(3), 1)
    call expect(nint((quad - n) * 2.0_real128**100) == n .and. nint(extended) == n - 1, 'wide reals')
    call expect(abs(z - (0, 1)**n) < 1d-9 .and. all(votes .eqv. [.true., .false.]), 'other types')
    call expect(all(bits == [2**n - 1, 2**n - 1, 1]), 'integers')
    call shmem_sum_inscan(world, got(1), mine, 1)
    call shmem_sum_exscan(world, got(2), mine, 1)
    call expect(all(got(:2) == 50 * me * [me + 1, me - 1]), 'scans')
  end subroutine

  subroutine locks
    integer(c_long), save :: lock = 0
    integer, save :: small_lock = 0, total = 0

    call shmem_set_lock(lock)
    call shmem_p(total, shmem_g(total, 0) + 1, 0)
    call shmem_clear_lock(lock)
    call shmem_barrier_all
    call expect(shmem_g(total, 0) == n, 'lock')
    if (me == 1) call shmem_set_lock(small_lock)
    call shmem_barrier_all
    if (me /= 1) call expect(shmem_test_lock(small_lock) == 1, 'a default integer lock')
    call shmem_barrier_all
    if (me == 1) call shmem_clear_lock(small_lock)
    if (me /= 0) return
    call expect(shmem_test_lock(lock) == 0, 'test_lock')
    call shmem_clear_lock(lock)
  end subroutine

  subroutine messages
    integer :: handler
    handler = shmemx_am_register(c_funloc(on_message))
    call shmemx_am_request(handler, [100_int64, 20_int64], 2, 0, 0, right)
    call shmemx_am_quiet
    call expect(heard == 120 + left, 'active message')
  end subroutine

  subroutine extensions
    real(real64), save :: total = 0
    integer, save :: sent(8), got(8)
    integer(c_size_t), save :: got_counts(8), offsets(8), counts(8)
    type(shmemx_req_h) :: request
    type(shmemx_space_t) :: space
    type(shmemx_heap_usage_t) :: before, after
    integer, pointer :: spaced(:) => null()
    integer :: i

    call shmemx_atomic_add(total, 0.5d0, right)
    call shmem_barrier_all
    call shmemx_sum_reduce_nb(SHMEM_TEAM_WORLD, total, total, 1, request)
    call shmemx_req_wait(request)
    call expect(request == SHMEMX_REQ_INVALID .and. nint(2 * total) == n, 'sum_reduce_nb')

    sent = [(10 * me + i, i=0, 7)]
    offsets = [(i, i=0, 7)]
    counts = 1
    call shmemx_alltoallv(SHMEM_TEAM_WORLD, got, 8, got_counts, sent, offsets, counts)
    call expect(all(got(:n) == [(10 * i + me, i=0, n - 1)]) .and. got_counts(n) == 1, 'alltoallv')

    call shmemx_space_create(SHMEM_TEAM_WORLD, SHMEMX_MEMORY_HOST, space)
    call shmemx_heap_usage(before)
    call shmemx_allocate(spaced, [2], space=space)
    call shmemx_heap_usage(after)
    call shmem_put(spaced, [me, 7], 2, right)
    call shmem_barrier_all
    call expect(all(spaced == [left, 7]) .and. after%used == before%used, 'an array in a space')
    call shmemx_deallocate(spaced, space)
    call shmemx_space_destroy(space)
  end subroutine
end program
