# The macros of Autoconf, Automake and Libtool that change a build, after their manuals. Where the real one runs a
# compiler, these call a command of checks.rs.

m4_define([_FORELINK_FLAGS], ["$CPPFLAGS $LDFLAGS $LIBS"])
m4_define([_FORELINK_TRY], [forelink_check $1 "$forelink_language" "$forelink_presume" _FORELINK_FLAGS "$CC" "$CXX" "${FC:-$F77}"])
m4_define([_FORELINK_UNKNOWN], [LIBS="$LIBS `forelink_unknown $1`"; CPPFLAGS="$CPPFLAGS -I`forelink_unknown $1`"])

# Setting up, and the outputs.
m4_define([AC_INIT], [m4_define([AC_PACKAGE_NAME], [$1])m4_define([AC_PACKAGE_VERSION], [$2])
forelink_language=C srcdir=. ac_pwd=$PWD cross_compiling=no ac_default_prefix=/usr/local
: ${prefix=NONE} ${exec_prefix=NONE}
PACKAGE_NAME=_FORELINK_QUOTE(m4_normalize([$1])) PACKAGE_VERSION=_FORELINK_QUOTE(m4_normalize($2))
PACKAGE=$PACKAGE_NAME PACKAGE_TARNAME=$PACKAGE_NAME VERSION=$PACKAGE_VERSION PACKAGE_STRING="$PACKAGE $VERSION"
m4_foreach_w([_name], [PACKAGE PACKAGE_NAME PACKAGE_VERSION PACKAGE_STRING PACKAGE_BUGREPORT VERSION],
  [AC_SUBST(_name)
_FORELINK_DEFINE(_name, "$_name", [shell])
])
m4_foreach_w([_name], [STDC_HEADERS HAVE_STDIO_H HAVE_STDLIB_H HAVE_STRING_H HAVE_INTTYPES_H HAVE_STDINT_H
  HAVE_STRINGS_H HAVE_SYS_STAT_H HAVE_SYS_TYPES_H HAVE_UNISTD_H], [AC_DEFINE(_name)
])
build=x86_64-pc-linux-gnu build_cpu=x86_64 build_vendor=pc build_os=linux-gnu
host=$build host_cpu=$build_cpu host_vendor=pc host_os=$build_os
target=$build target_cpu=$build_cpu target_vendor=pc target_os=$build_os
OBJEXT=o EXEEXT= ac_objext=o SED=sed GREP=grep EGREP='grep -E' AWK=awk LN_S='ln -s' MKDIR_P='mkdir -p' SHELL=/bin/sh
: ${AR=ar} ${RANLIB=ranlib} ${PKG_CONFIG=pkg-config}
_FORELINK_SUBSTITUTE([CPPFLAGS LDFLAGS LIBS OBJEXT EXEEXT SED GREP EGREP AWK LN_S MKDIR_P SHELL AR RANLIB PKG_CONFIG
  build host host_cpu host_os PACKAGE_TARNAME])])
m4_define([AM_INIT_AUTOMAKE], [forelink_automake=_FORELINK_QUOTE([$1])])
m4_define([AC_CONFIG_FILES], [forelink_files="$forelink_files m4_normalize([$1])"])
m4_define([AC_CONFIG_HEADERS], [forelink_headers="$forelink_headers m4_normalize([$1])"])
m4_define([AX_PREFIX_CONFIG_H], [forelink_prefixed="m4_default([$1], [$PACKAGE-config.h]) m4_default([$2], [$PACKAGE])"])
m4_define([AC_CONFIG_HEADER], [AC_CONFIG_HEADERS($@)])
m4_define([AM_CONFIG_HEADER], [AC_CONFIG_HEADERS($@)])
m4_define([AC_OUTPUT], [AC_CONFIG_FILES([$1]); forelink_done=yes])
m4_define([AC_SUBST], [_FORELINK_SUBSTITUTE([$1])m4_ifval([$2], [$1=$2], [:])])
m4_define([AC_ARG_VAR], [AC_SUBST([$1])])
m4_define([AC_DEFINE], [_FORELINK_DEFINE([$1], m4_if([$#], [1], [1], [[$2]]))])
m4_define([AC_DEFINE_UNQUOTED], [_FORELINK_DEFINE([$1], m4_if([$#], [1], [1], [[$2]]), [shell])])
m4_define([AH_TOP], [AH_BOTTOM([$1])])
m4_define([AM_CONDITIONAL], [AS_IF([$2], [forelink_if_$1=yes], [forelink_if_$1=no])])
m4_define([AM_COND_IF], [AS_IF([test "$forelink_if_$1" = yes], [$2], [$3])])
m4_define([AC_MSG_ERROR], [forelink_exit 1])
m4_define([AC_MSG_FAILURE], [AC_MSG_ERROR])
m4_define([AC_CACHE_VAL], [AS_VAR_SET_IF([$1], [], [$2])])
m4_define([AC_CACHE_CHECK], [AC_CACHE_VAL([$2], [$3])])

# Options.
m4_define([_FORELINK_OPTION], [AS_VAR_SET_IF(AS_TR_SH([$1_$2]), [$1val=${AS_TR_SH([$1_$2])}
$3], [$4])])
m4_define([AC_ARG_ENABLE], [_FORELINK_OPTION([enable], [$1], [$3], [$4])])
m4_define([AC_ARG_WITH], [_FORELINK_OPTION([with], [$1], [$3], [$4])])

# Compilers and other programs.
m4_define([_FORELINK_COMPILER], [_FORELINK_SUBSTITUTE([$1 $2])
test -n "${$1}" || $1=`forelink_program "$3" $4 $3`
: ${$2=-g -O2}])
m4_define([AC_PROG_CC], [_FORELINK_COMPILER([CC], [CFLAGS], [gcc], [$1])
GCC=yes ac_cv_c_compiler_gnu=yes CPP="$CC -E"; AC_SUBST([CPP])])
m4_define([AC_PROG_CXX], [_FORELINK_COMPILER([CXX], [CXXFLAGS], [g++], [$1]); GXX=yes ac_cv_cxx_compiler_gnu=yes])
m4_define([AC_PROG_FC], [_FORELINK_COMPILER([FC], [FCFLAGS], [gfortran], [$1]); GFC=yes ac_cv_fc_compiler_gnu=yes])
m4_define([AC_PROG_F77], [_FORELINK_COMPILER([F77], [FFLAGS], [gfortran], [$1]); G77=yes ac_cv_f77_compiler_gnu=yes])
m4_define([AC_CHECK_PROGS], [AC_SUBST([$1]); test -n "${$1}" || $1=`forelink_program "$3" m4_normalize([$2])`])
m4_define([AC_PATH_PROGS], [AC_CHECK_PROGS($@)])
m4_define([AC_PATH_PROG], [AC_CHECK_PROGS($@)])
m4_define([AC_CHECK_TOOL], [AC_CHECK_PROGS($@)])
m4_define([AC_CHECK_TOOLS], [AC_CHECK_PROGS($@)])
m4_define([AC_CHECK_PROG], [AC_SUBST([$1])
test -n "${$1}" || AS_IF([test -n "`forelink_program "" $2`"], [$1="$3"], [$1="$4"])])
m4_define([LT_INIT], [forelink_libtool=yes; : ${enable_shared=yes} ${enable_static=yes}
AC_REQUIRE([AC_PROG_CC])])
m4_define([AC_PROG_LIBTOOL], [LT_INIT])
m4_define([AM_PROG_LIBTOOL], [LT_INIT])
m4_define([LT_LIB_M], [AC_SUBST([LIBM], [-lm])])
m4_define([AC_USE_SYSTEM_EXTENSIONS], [AC_DEFINE([_GNU_SOURCE])])

m4_define([AC_LANG], [forelink_language="$1"m4_define([_FORELINK_LANGUAGE], [$1])])
m4_define([AC_LANG_PUSH], [m4_pushdef([_FORELINK_LANGUAGE])AC_LANG([$1])])
m4_define([AC_LANG_POP], [m4_popdef([_FORELINK_LANGUAGE])forelink_language="_FORELINK_LANGUAGE"])
m4_define([AC_LANG_C], [AC_LANG([C])])
m4_define([AC_LANG_CPLUSPLUS], [AC_LANG([C++])])
m4_define([AC_LANG_FORTRAN77], [AC_LANG([Fortran 77])])
m4_define([AC_LANG_SAVE], [m4_pushdef([_FORELINK_LANGUAGE], m4_defn([_FORELINK_LANGUAGE])):])
m4_define([AC_LANG_RESTORE], [AC_LANG_POP])
m4_define([AC_LANG_CASE], [m4_case(m4_defn([_FORELINK_LANGUAGE]), $@)])
m4_define([_FORELINK_LANGUAGE], [C])
m4_define([_AC_LANG_PREFIX], [AC_LANG_CASE([C], [C], [C++], [CXX], [Fortran], [FC], [F])])
m4_define([_AC_LANG_ABBREV], [AC_LANG_CASE([C], [c], [C++], [cxx], [Fortran], [fc], [f77])])
m4_define([_AC_CC], [AC_LANG_CASE([C], [CC], [C++], [CXX], [Fortran], [FC], [F77])])

# Fortran from C.
m4_define([_FORELINK_MANGLING], [forelink_end=_ forelink_long_end=_
ac_cv_$2_mangling='lower case, underscore, no extra underscore'
case "$$1 $m4_if([$1], [FC], [FCFLAGS], [FFLAGS])" in
  *-fno-underscoring* | *nounderscore*) forelink_end= forelink_long_end=
    ac_cv_$2_mangling='lower case, no underscore, no extra underscore' ;;
  *-fno-second-underscore*) ;;
  *-fsecond-underscore* | *-ff2c* | *2underscores*) forelink_long_end=__
    ac_cv_$2_mangling='lower case, underscore, extra underscore' ;;
esac])
m4_define([_FORELINK_WRAPPERS], [_FORELINK_MANGLING([$1], [$2])
_FORELINK_DEFINE([$1_FUNC(name,NAME)], [name${forelink_end:+ @%:@@%:@ $forelink_end}], [shell])
_FORELINK_DEFINE([$1_FUNC_(name,NAME)], [name${forelink_long_end:+ @%:@@%:@ $forelink_long_end}], [shell])
AC_$1_LIBRARY_LDFLAGS])
m4_define([_FORELINK_SYMBOL], [_FORELINK_MANGLING([$1], [$2])
case "$3" in *_*) forelink_end=$forelink_long_end ;; esac
m4_default([$4], [$3])=m4_tolower([$3])$forelink_end])
m4_define([AC_FC_WRAPPERS], [_FORELINK_WRAPPERS([FC], [fc])])
m4_define([AC_F77_WRAPPERS], [_FORELINK_WRAPPERS([F77], [f77])])
m4_define([AC_FC_LIBRARY_LDFLAGS], [AC_SUBST([FCLIBS], [`forelink_runtime "${FC:-gfortran}"`])])
m4_define([AC_F77_LIBRARY_LDFLAGS], [AC_SUBST([FLIBS], [`forelink_runtime "${F77:-gfortran}"`])])
m4_define([AC_FC_DUMMY_MAIN], [AC_FC_LIBRARY_LDFLAGS
$1])
m4_define([AC_F77_DUMMY_MAIN], [AC_F77_LIBRARY_LDFLAGS
$1])
m4_define([AC_FC_FUNC], [_FORELINK_SYMBOL([FC], [fc], $@)])
m4_define([AC_F77_FUNC], [_FORELINK_SYMBOL([F77], [f77], $@)])
m4_define([AC_FC_FREEFORM], [:
$1])
m4_define([AC_FC_SRCEXT], [AC_SUBST([FCFLAGS_$1])
$2])
m4_define([AC_FC_PP_SRCEXT], [AC_FC_SRCEXT($@)])
m4_define([AC_FC_PP_DEFINE], [AC_SUBST([FC_DEFINE], [-D])])
m4_define([AC_FC_LINE_LENGTH], [FCFLAGS="$FCFLAGS -ffree-line-length-none"])
m4_define([AC_FC_MODULE_FLAG], [AC_SUBST([FC_MODINC], [-I])])
m4_define([AC_FC_MODULE_OUTPUT_FLAG], [AC_SUBST([FC_MODOUT], [-J])])
m4_define([AC_FC_MODULE_EXTENSION], [AC_SUBST([FC_MODEXT], [mod])])
m4_define([AC_OPENMP], [_FORELINK_SUBSTITUTE([OPENMP_]_AC_LANG_PREFIX[FLAGS])
AS_IF([test "$enable_openmp" != no], [OPENMP_[]_AC_LANG_PREFIX[]FLAGS=`forelink_openmp "$_AC_CC"`
ac_cv_prog_[]_AC_LANG_ABBREV[]_openmp=$OPENMP_[]_AC_LANG_PREFIX[]FLAGS])])

# Checks. Each leaves its answer in the usual variable of the cache.
m4_define([_FORELINK_CACHED], [AS_IF([$1], [AS_TR_SH([ac_cv_$2])=yes
$3], [AS_TR_SH([ac_cv_$2])=no
$4])])
m4_define([_FORELINK_FOR_EACH], [m4_foreach_w([_item], [$2], [$1(_item, [AC_DEFINE(AS_TR_CPP([HAVE_]]_item[))
for _once in 1; do :
$3
done], [$4], [$5])
]):])
m4_define([AC_CHECK_HEADER], [_FORELINK_CACHED([_FORELINK_TRY([header]) "$1"], [header_$1], [$2], [$3])])
m4_define([AC_CHECK_HEADERS], [_FORELINK_FOR_EACH([AC_CHECK_HEADER], $@)])
m4_define([AC_CHECK_HEADERS_ONCE], [AC_CHECK_HEADERS([$1])])
m4_define([AC_CHECK_FUNC], [_FORELINK_CACHED([_FORELINK_TRY([symbol]) "$1"], [func_$1], [$2], [$3])])
m4_define([AC_CHECK_FUNCS], [_FORELINK_FOR_EACH([AC_CHECK_FUNC], $@)])
m4_define([AC_CHECK_FUNCS_ONCE], [AC_CHECK_FUNCS([$1])])
m4_define([AC_CHECK_LIB], [_FORELINK_CACHED([_FORELINK_TRY([symbol]) "$2" "$1"], [lib_$1_$2],
  [m4_default([$3], [AC_DEFINE(AS_TR_CPP([HAVE_LIB$1])); LIBS="-l$1 $LIBS"])], [$4])])
m4_define([AC_SEARCH_LIBS], [ac_search=no
for ac_lib in "" m4_normalize([$2]); do
  AS_IF([_FORELINK_TRY([symbol]) "$1" "$ac_lib"], [ac_search=${ac_lib:+-l$ac_lib}; break])
done
AS_TR_SH([ac_cv_search_$1])=${ac_search:-none required}
AS_IF([test "$ac_search" != no], [LIBS="$ac_search $LIBS"
$3], [$4])])
m4_define([AC_CHECK_DECL], [_FORELINK_CACHED([_FORELINK_TRY([declaration]) "$1" _FORELINK_QUOTE([$4])], [have_decl_$1], [$2], [$3])])
m4_define([AC_CHECK_DECLS], [m4_foreach([_item], [$1], [AC_CHECK_DECL(_item, [AC_DEFINE(AS_TR_CPP([HAVE_DECL_]]_item[))
$2], [AC_DEFINE(AS_TR_CPP([HAVE_DECL_]]_item[), [0])
$3], [$4])
]):])
m4_define([AC_CHECK_TYPE], [_FORELINK_CACHED([_FORELINK_TRY([type]) "$1"], [type_$1], [$2], [$3])])
m4_define([AC_CHECK_TYPES], [m4_foreach([_item], [$1], [AC_CHECK_TYPE(_item, [AC_DEFINE(AS_TR_CPP([HAVE_]]_item[))
$2], [$3])
]):])
m4_define([AC_CHECK_SIZEOF], [AS_TR_SH([ac_cv_sizeof_$1])=`forelink_size "$1"`
AC_DEFINE_UNQUOTED(AS_TR_CPP([SIZEOF_$1]), [$]AS_TR_SH([ac_cv_sizeof_$1]))])
m4_define([AC_TRY_EVAL], [_FORELINK_TRY([command]) "$$1"])
m4_define([AC_COMPUTE_INT], [$1=`forelink_number _FORELINK_QUOTE([$2])`])
m4_define([AC_CHECK_FILE], [AS_IF([test -r "$1"], [$2], [$3])])
m4_define([AC_FUNC_ALLOCA], [AC_DEFINE([HAVE_ALLOCA]); AC_DEFINE([HAVE_ALLOCA_H])])
m4_define([AC_C_BIGENDIAN], [:
$2])

m4_define([AC_LANG_SOURCE], [$1])
m4_define([AC_LANG_PROGRAM], [AC_LANG_CASE([C], [_FORELINK_MAIN($@)], [C++], [_FORELINK_MAIN($@)], [$2])])
m4_define([_FORELINK_MAIN], [$1
int main (void) { $2 ; return 0; }])
m4_define([AC_LANG_CALL], [AC_LANG_CASE([C], [$2 ();], [C++], [$2 ();], [call $2])])
m4_define([_FORELINK_TRY_TEXT], [AS_IF([_FORELINK_TRY([$1]) _FORELINK_QUOTE(m4_quote($2))], [$3], [$4])])
m4_define([AC_COMPILE_IFELSE], [_FORELINK_TRY_TEXT([compiles], $@)])
m4_define([AC_PREPROC_IFELSE], [AC_COMPILE_IFELSE($@)])
m4_define([AC_LINK_IFELSE], [_FORELINK_TRY_TEXT([links], $@)])
m4_define([AC_RUN_IFELSE], [_FORELINK_TRY_TEXT([runs], $@)])
m4_define([AC_TRY_COMPILE], [AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[$1]], [[$2]])], [$3], [$4])])
m4_define([AC_TRY_LINK], [AC_LINK_IFELSE([AC_LANG_PROGRAM([[$1]], [[$2]])], [$3], [$4])])
m4_define([AC_TRY_LINK_FUNC], [AC_CHECK_FUNC($@)])
m4_define([AC_TRY_RUN], [AC_RUN_IFELSE([[$1]], [$2], [$3])])
m4_define([AC_EGREP_CPP], [AC_RUN_IFELSE([[$2]], [$3], [$4])])
