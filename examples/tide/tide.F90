program tide
  use iso_c_binding
  implicit none

  interface
    function stress(speed) bind(C)
      import :: c_double
      real(c_double) :: speed
      real(c_double) :: stress
    end function

    subroutine advect(height, cells) bind(C)
      import :: c_double, c_int
      real(c_double) :: height(*)
      integer(c_int), value :: cells
    end subroutine
  end interface

  real(c_double) :: height(64) = 1

  call dscal(64, stress(10d0), height, 1)
#ifdef USE_CUDA
  call advect(height, 64)
#endif
  print *, sum(height)
end program
