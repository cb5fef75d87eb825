! Each rank cools one rod on its GPU, and rank 0 prints the warmest result.
program heat
  use iso_c_binding
  use mpi
  implicit none

  interface
    subroutine diffuse(rod, cells, dt, norm) bind(c)
      import :: c_double, c_int
      real(c_double), intent(inout) :: rod(*)
      integer(c_int), value :: cells
      real(c_double), intent(in) :: dt
      real(c_double), intent(out) :: norm
    end subroutine
  end interface

  real(c_double) :: rod(256), norm, warmest
  integer :: rank, ierr

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  rod = 300
  rod(128) = 400 + 10 * rank
  call diffuse(rod, size(rod), 0.1_c_double, norm)
  call MPI_Reduce(norm, warmest, 1, MPI_DOUBLE_PRECISION, MPI_MAX, 0, MPI_COMM_WORLD, ierr)
  if (rank == 0) print *, warmest
  call MPI_Finalize(ierr)
end program
