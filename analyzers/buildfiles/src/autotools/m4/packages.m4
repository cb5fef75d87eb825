# pkg-config's macros, and those of the Autoconf Archive for MPI, BLAS, OpenMP and threads, after their own comments.

m4_define([PKG_PROG_PKG_CONFIG], [:])
m4_define([PKG_INSTALLDIR], [:])
m4_define([PKG_CHECK_EXISTS], [AS_IF([pkg-config --exists "$1"], [$2], [$3])])
m4_define([PKG_CHECK_MODULES], [_FORELINK_SUBSTITUTE([$1_CFLAGS $1_LIBS])
AS_IF([test -n "$$1_LIBS"], [$3],
  [pkg-config --exists $2], [$1_CFLAGS=`pkg-config --cflags $2` $1_LIBS=`pkg-config --libs $2`
$3],
  [test -n "$forelink_presume"], [$1_LIBS=`forelink_absent "$2"` $1_CFLAGS=-I$$1_LIBS
$3],
  [m4_default([$4], [AC_MSG_ERROR])])])

m4_define([_FORELINK_WRAPPER], [AC_LANG_CASE([C], [mpicc], [C++], [mpicxx], [Fortran], [mpif90], [mpif77])])
m4_define([AX_MPI], [_FORELINK_SUBSTITUTE([MPILIBS MPI]_AC_CC)
: ${MPI[]_AC_CC=_FORELINK_WRAPPER}
m4_default([$1], [AC_DEFINE([HAVE_MPI])])])
m4_define([ACX_MPI], [AX_MPI($@)])
m4_define([_FORELINK_MPI_COMPILER], [AS_IF([m4_default([$3], [true])], [: ${$1=$2}
AC_PROG_$1
m4_default([$4], [AC_DEFINE([HAVE_MPI])])], [AC_PROG_$1
$5])])
m4_define([AX_PROG_CC_MPI], [_FORELINK_MPI_COMPILER([CC], [mpicc], $@)])
m4_define([AX_PROG_CXX_MPI], [_FORELINK_MPI_COMPILER([CXX], [mpicxx], $@)])
m4_define([AX_PROG_FC_MPI], [_FORELINK_MPI_COMPILER([FC], [mpif90], $@)])
m4_define([AX_PROG_F77_MPI], [_FORELINK_MPI_COMPILER([F77], [mpif77], $@)])

m4_define([_FORELINK_ALGEBRA], [_FORELINK_SUBSTITUTE([$1_LIBS])
AC_F77_LIBRARY_LDFLAGS
AS_CASE([$with_$2], [yes|""], [: ${$1_LIBS=-l$2}], [no], [], [-*|*/*|*.a|*.so], [$1_LIBS=$with_$2], [$1_LIBS=-l$with_$2])
AS_IF([test "$with_$2" != no], [ax_$2_ok=yes acx_$2_ok=yes
m4_default([$3], [AC_DEFINE([HAVE_$1])])], [ax_$2_ok=no acx_$2_ok=no
$4])])
m4_define([AX_BLAS], [_FORELINK_ALGEBRA([BLAS], [blas], $@)])
m4_define([AX_LAPACK], [AC_REQUIRE([AX_BLAS])
_FORELINK_ALGEBRA([LAPACK], [lapack], $@)])
m4_define([ACX_BLAS], [AX_BLAS($@)])
m4_define([ACX_LAPACK], [AX_LAPACK($@)])

m4_define([AX_OPENMP], [OPENMP_[]_AC_LANG_PREFIX[]FLAGS=`forelink_openmp "$_AC_CC"`
_FORELINK_SUBSTITUTE([OPENMP_]_AC_LANG_PREFIX[FLAGS])
m4_default([$1], [AC_DEFINE([HAVE_OPENMP])])])
m4_define([AX_PTHREAD], [AC_SUBST([PTHREAD_CFLAGS], [-pthread]); AC_SUBST([PTHREAD_LIBS]); AC_SUBST([PTHREAD_CC], [$CC])
ax_pthread_ok=yes acx_pthread_ok=yes
m4_default([$1], [AC_DEFINE([HAVE_PTHREAD])])])
m4_define([ACX_PTHREAD], [AX_PTHREAD($@)])

m4_define([AX_CHECK_COMPILE_FLAG], [AS_IF([_FORELINK_TRY([flag]) "$1"], [$2], [$3])])
m4_define([AX_CHECK_COMPILER_FLAGS], [AX_CHECK_COMPILE_FLAG($@)])
m4_define([AX_CHECK_LINK_FLAG], [AX_CHECK_COMPILE_FLAG($@)])
m4_define([AX_COMPILER_VENDOR], [ax_cv_[]_AC_LANG_ABBREV[]_compiler_vendor=`forelink_vendor "$_AC_CC"`])
m4_define([AX_CC_MAXOPT], [AC_REQUIRE([AX_COMPILER_VENDOR])
:])
m4_define([AX_CXX_COMPILE_STDCXX], [CXX="$CXX -std=gnu++$1"; AC_SUBST([HAVE_CXX$1], [1]); AC_DEFINE([HAVE_CXX$1])])
m4_define([AX_CXX_COMPILE_STDCXX_11], [AX_CXX_COMPILE_STDCXX([11])])
m4_define([AX_CXX_COMPILE_STDCXX_14], [AX_CXX_COMPILE_STDCXX([14])])
m4_define([AX_CXX_COMPILE_STDCXX_17], [AX_CXX_COMPILE_STDCXX([17])])
