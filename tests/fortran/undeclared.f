C     As in the specification's examples, which makes the functions REAL.
      CALL SHMEM_INIT()
      IF (SHMEM_MY_PE() .EQ. SHMEM_N_PES() - 1) PRINT '(I0)', MY_PE()
      END
