C     The interface of OpenSHMEM 1.4, in fixed form. It prints only
C     what fails.
      PROGRAM CLASSIC
      INCLUDE 'mpp/shmem.fh'
      INTEGER SHMEM_MY_PE, SHMEM_N_PES, MAJOR, MINOR
      INTEGER ME, N, LEFT, NEXT
      LOGICAL SHMEM_PE_ACCESSIBLE, SHMEM_ADDR_ACCESSIBLE
      CHARACTER*(SHMEM_MAX_NAME_LEN) NAME
      COMMON /PES/ ME, N, LEFT, NEXT

      CALL START_PES(0)
      ME = SHMEM_MY_PE()
      N = SHMEM_N_PES()
      LEFT = MOD(ME + N - 1, N)
      NEXT = MOD(ME + 1, N)
      CALL EXPECT(ME .EQ. MY_PE() .AND. N .EQ. NUM_PES(), 'old names')
      CALL EXPECT(SHMEM_PE_ACCESSIBLE(NEXT), 'pe_accessible')
      CALL EXPECT(SHMEM_ADDR_ACCESSIBLE(ME, NEXT), 'addr_accessible')
      CALL SHMEM_INFO_GET_NAME(NAME)
      CALL SHMEM_INFO_GET_VERSION(MAJOR, MINOR)
      CALL EXPECT(NAME .EQ. SHMEM_VENDOR_STRING, 'name')
      CALL EXPECT(MINOR .EQ. SHMEM_MINOR_VERSION, 'version')
      CALL SHMEM_UDCFLUSH
      CALL COPIES
      CALL ATOMIC
      CALL TOALL
      CALL HEAP
      CALL LOCKS
      END

      SUBROUTINE EXPECT(HOLDS, WHAT)
      LOGICAL HOLDS
      CHARACTER*(*) WHAT
      IF (HOLDS) RETURN
      PRINT *, 'PE', MY_PE(), 'failed: ', WHAT
      CALL SHMEM_GLOBAL_EXIT(1)
      END

C     Each put moves one element, so the count of words shows its size.
      SUBROUTINE COPIES
      COMMON /PES/ ME, N, LEFT, NEXT
      INTEGER W(6, 12), ONES(6), SIZES(12), GOT(2, 6)
      CHARACTER*4 TEXT
      REAL X
      SAVE W, TEXT
      DATA W /72*0/, ONES /6*1/, TEXT /'....'/, X /0./
      DATA SIZES /1, 2, 1, 2, 4, 1, 1, 1, 2, 2, 2, 3/

      CALL SHMEM_PUT4(W(1, 1), ONES, 1, NEXT)
      CALL SHMEM_PUT8(W(1, 2), ONES, 1, NEXT)
      CALL SHMEM_PUT32(W(1, 3), ONES, 1, NEXT)
      CALL SHMEM_PUT64_NBI(W(1, 4), ONES, 1, NEXT)
      CALL SHMEM_PUT128(W(1, 5), ONES, 1, NEXT)
      CALL SHMEM_INTEGER_PUT(W(1, 6), ONES, 1, NEXT)
      CALL SHMEM_LOGICAL_PUT(W(1, 7), ONES, 1, NEXT)
      CALL SHMEM_REAL_PUT(W(1, 8), ONES, 1, NEXT)
      CALL SHMEM_DOUBLE_PUT(W(1, 9), ONES, 1, NEXT)
      CALL SHMEM_COMPLEX_PUT(W(1, 10), ONES, 1, NEXT)
      CALL SHMEM_PUTMEM(W(1, 11), ONES, 8, NEXT)
      CALL SHMEM_PUTMEM(W(3, 11), X, 4, NEXT)
      CALL SHMEM_INTEGER_IPUT(W(1, 12), ONES, 2, 1, 3, NEXT)
      CALL SHMEM_CHARACTER_PUT(TEXT(2:), 'abc', 2, NEXT)
      CALL SHMEM_BARRIER_ALL
      CALL EXPECT(ALL(SUM(W, 1) .EQ. SIZES), 'sizes')
      CALL EXPECT(TEXT .EQ. '.ab.' .AND. W(5, 12) .EQ. 1, 'places')

C     The compiler passes a copy of the row, and copies it back at once.
      GOT = 0
      CALL SHMEM_INTEGER_GET_NBI(GOT(1, :), W(1, 12), 6, NEXT)
      CALL SHMEM_IGET4(GOT(2, 1), W(1, 12), 2, 2, 3, NEXT)
      CALL SHMEM_QUIET
      CALL EXPECT(ALL(GOT(1, :) .EQ. W(:, 12)), 'get into a section')
      CALL EXPECT(SUM(GOT(2, :3)) .EQ. 3, 'iget')
      END

      SUBROUTINE ATOMIC
      INCLUDE 'shmem.fh'
      COMMON /PES/ ME, N, LEFT, NEXT
      INTEGER*4 I, SHMEM_INT4_FINC, SHMEM_INT4_CSWAP, SHMEM_SWAP
      INTEGER*8 K, BIG, SHMEM_INT8_FADD
      REAL*8 D, SHMEM_REAL8_SWAP
      REAL*4 R, SHMEM_REAL4_FETCH
      SAVE I, K, D, R
      DATA I /0/, K /0/, D /2D0/, R /3./

      BIG = 2_8**40
      CALL EXPECT(SHMEM_INT4_FINC(I, NEXT) .EQ. 0, 'finc')
      CALL EXPECT(SHMEM_INT4_CSWAP(I, 1, 5, NEXT) .EQ. 1, 'cswap')
      CALL EXPECT(SHMEM_SWAP(I, 7, NEXT) .EQ. 5, 'swap')
      CALL EXPECT(SHMEM_INT8_FADD(K, BIG, NEXT) .EQ. 0, 'fadd')
      CALL EXPECT(SHMEM_REAL8_SWAP(D, 4D0, NEXT) .EQ. 2, 'real swap')
      CALL EXPECT(SHMEM_REAL4_FETCH(R, NEXT) .EQ. 3, 'real fetch')
      CALL SHMEM_INT8_INC(K, NEXT)
      CALL SHMEM_INT8_WAIT_UNTIL(K, SHMEM_CMP_GT, BIG)
      CALL SHMEM_WAIT(I, 5)
      CALL EXPECT(I .EQ. 7 .AND. K .EQ. BIG + 1, 'waits')
      END

      SUBROUTINE TOALL
      INCLUDE 'shmem.fh'
      COMMON /PES/ ME, N, LEFT, NEXT
      INTEGER PSYNC(SHMEM_REDUCE_SYNC_SIZE), ODD, MINE(2), GOT(8)
      REAL*8 D, WORK(8)
      REAL*16 Q
      COMPLEX Z
C     pSync is not aligned to eight bytes.
      COMMON /SYM/ Q, D, WORK, Z, ODD, PSYNC, MINE, GOT

      PSYNC = SHMEM_SYNC_VALUE
      D = ME
      Q = 1 + 2.0_16**(-100)
      Z = (1, 2)
      MINE = ME + 1
      GOT = 0
      CALL SHMEM_BARRIER_ALL
      CALL SHMEM_REAL8_SUM_TO_ALL(D, D, 1, 0, 0, N, WORK, PSYNC)
      CALL SHMEM_BARRIER_ALL
      CALL SHMEM_BARRIER(0, 0, N, PSYNC)
      CALL SHMEM_BARRIER_ALL
      CALL SHMEM_REAL16_SUM_TO_ALL(Q, Q, 1, 0, 0, N, WORK, PSYNC)
      CALL SHMEM_BARRIER_ALL
      CALL SHMEM_COMP4_SUM_TO_ALL(Z, Z, 1, 0, 0, N, WORK, PSYNC)
      CALL EXPECT(D .EQ. N * (N - 1) / 2, 'real8')
      CALL EXPECT((Q - N) * 2.0_16**100 .EQ. N, 'real16')
      CALL EXPECT(Z .EQ. N * (1, 2), 'comp4')
      CALL SHMEM_BARRIER_ALL
      CALL SHMEM_FCOLLECT4(GOT, MINE, 1, 0, 0, N, PSYNC)
      CALL EXPECT(SUM(GOT) .EQ. N * (N + 1) / 2, 'fcollect4')
      CALL SHMEM_BARRIER_ALL
      IF (MOD(ME, 2) .EQ. 0) THEN
        CALL SHMEM_BROADCAST8(GOT(7), MINE, 1, 0, 0, 1, 2, PSYNC)
        CALL EXPECT(SUM(GOT(7:)) .EQ. ME, 'broadcast8 to the evens')
      END IF
      CALL SHMEM_BARRIER_ALL
      END

      SUBROUTINE HEAP
      INCLUDE 'shmem.fh'
      COMMON /PES/ ME, N, LEFT, NEXT
      INTEGER A(*), B(*), OWN(*), CODE
      POINTER (PA, A), (PB, B), (POWN, OWN)

      CALL SHPALLOC(PA, 0, CODE, 0)
      CALL EXPECT(CODE .EQ. -1, 'a bad length')
      CALL SHPALLOC(PA, 100, CODE, 1)
      CALL SHPALLOC(PB, 100, CODE, 1)
      CALL SHMEM_INTEGER_PUT(A(100), ME, 1, NEXT)
      CALL SHPCLMOVE(PA, 100000, CODE, 0)
      CALL EXPECT(CODE .EQ. 1 .AND. A(100) .EQ. LEFT, 'a move')
      POWN = SHMEM_PTR(A, ME)
      CALL EXPECT(OWN(100) .EQ. LEFT, 'ptr')
      POWN = LOC(A(40))
      CALL SHPDEALLC(POWN, CODE, 0)
      CALL EXPECT(CODE .EQ. -5, 'inside a block')
      POWN = LOC(CODE)
      CALL SHPCLMOVE(POWN, 1, CODE, 0)
      CALL EXPECT(CODE .EQ. -3, 'outside the heap')
      CALL SHPDEALLC(PB, CODE, 0)
      CALL EXPECT(CODE .EQ. 0, 'free')
      CALL SHPDEALLC(PB, CODE, 0)
      CALL EXPECT(CODE .EQ. -4, 'free again')
      END

      SUBROUTINE LOCKS
      COMMON /PES/ ME, N, LEFT, NEXT
      INTEGER SHMEM_TEST_LOCK, TOTAL, SEEN
      COMMON /LOCKED/ TOTAL, LOCK, NEAR
C     Ten tickets short of wrapping around.
      IF (ME .EQ. 0) LOCK = -9 * 65536 - 10
      TOTAL = 0
      NEAR = 77
      CALL SHMEM_BARRIER_ALL
      DO I = 1, 20
        CALL SHMEM_SET_LOCK(LOCK)
        CALL SHMEM_INTEGER_GET(SEEN, TOTAL, 1, N - 1)
        CALL SHMEM_INTEGER_PUT(TOTAL, SEEN + 1, 1, N - 1)
        CALL SHMEM_CLEAR_LOCK(LOCK)
      END DO
      CALL SHMEM_BARRIER_ALL
      IF (ME .EQ. N - 1) CALL EXPECT(TOTAL .EQ. 20 * N, 'exclusion')
      CALL EXPECT(NEAR .EQ. 77, 'the next variable')
      IF (ME .EQ. 1) CALL EXPECT(SHMEM_TEST_LOCK(LOCK) .EQ. 0, 'taken')
      CALL SHMEM_BARRIER_ALL
      IF (ME .EQ. 0) CALL EXPECT(SHMEM_TEST_LOCK(LOCK) .EQ. 1, 'held')
      CALL SHMEM_BARRIER_ALL
      IF (ME .EQ. 1) CALL SHMEM_CLEAR_LOCK(LOCK)
      END
