# M4sugar and M4sh, after "Programming in M4" in Autoconf's manual.

m4_define([m4_defun], [AC_DEFUN($@)])
m4_define([m4_defun_once], [AC_DEFUN($@)])
m4_define([AC_DEFUN_ONCE], [AC_DEFUN($@)])
m4_define([AU_DEFUN], [AC_DEFUN($@)])
m4_define([AU_ALIAS], [AC_DEFUN([$1], [$2($][@)])])
m4_define([m4_define_default], [m4_ifdef([$1], [], [m4_define($@)])])
m4_define([m4_ifndef], [m4_ifdef([$1], [$3], [$2])])
m4_define([m4_ifval], [m4_if([$1], [], [$3], [$2])])
m4_define([m4_ifvaln], [m4_ifval([$1], [$2
], [$3
])])
m4_define([m4_n], [m4_ifvaln([$1], [$1])])
m4_define([m4_ifblank], [m4_ifval(m4_normalize([$1]), [$3], [$2])])
m4_define([m4_ifnblank], [m4_ifblank([$1], [$3], [$2])])
m4_define([m4_default], [m4_ifval([$1], [$1], [$2])])
m4_define([m4_default_nblank], [m4_ifblank([$1], [$2], [$1])])
m4_define([m4_quote], [[$*]])
m4_define([m4_expand], [$1])
m4_define([m4_strip], [m4_normalize($@)])
m4_define([m4_flatten], [m4_normalize($@)])
m4_define([m4_bpatsubst], [m4_patsubst($@)])
m4_define([m4_esyscmd_s], [m4_esyscmd($@)])
m4_define([m4_shift2], [m4_shift(m4_shift($@))])
m4_define([m4_shift3], [m4_shift(m4_shift2($@))])
m4_define([m4_foreach], [_FORELINK_EACH([$1], [$3], $2)])
m4_define([m4_case], [m4_if([$#], [1], [], [$#], [2], [$2], [$1], [$2], [$3], [m4_case([$1], m4_shift3($@))])])

m4_define([AS_IF], [if $1; then :
$2
_FORELINK_ELSE(m4_shift2($@))
fi])
m4_define([_FORELINK_ELSE], [m4_if([$#], [0], [], [$#], [1], [else :
$1], [elif $1; then :
$2
_FORELINK_ELSE(m4_shift2($@))])])
m4_define([AS_CASE], [case $1 in
_FORELINK_ARMS(m4_shift($@))
esac])
m4_define([_FORELINK_ARMS], [m4_if([$#], [0], [], [$#], [1], [*@:}@ :
$1
;;], [$1@:}@ :
$2
;;
_FORELINK_ARMS(m4_shift2($@))])])

m4_define([AS_VAR_SET], [$1=$2])
m4_define([AS_VAR_GET], [${$1}])
m4_define([AS_VAR_COPY], [$1=${$2}])
m4_define([AS_VAR_APPEND], [$1=${$1}$2])
m4_define([AS_VAR_IF], [AS_IF([test x"${$1}" = x$2], [$3], [$4])])
m4_define([AS_VAR_SET_IF], [AS_IF([test "${$1+set}" = set], [$2], [$3])])
m4_define([AS_VAR_PUSHDEF], [m4_pushdef([$1], AS_TR_SH([$2]))])
m4_define([AS_VAR_POPDEF], [m4_popdef([$1])])
m4_define([AS_UNSET], [unset $1])
m4_define([AS_ECHO], [echo $1])
m4_define([AS_ECHO_N], [printf %s $1])
m4_define([AS_EXIT], [forelink_exit 1])
m4_define([AS_HELP_STRING], [])
m4_define([AC_HELP_STRING], [])
m4_define([AS_MESSAGE_LOG_FD], [/dev/null])
m4_define([AS_MESSAGE_FD], [2])
