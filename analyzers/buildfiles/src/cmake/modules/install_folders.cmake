# GNUInstallDirs.
foreach(_pair BINDIR=bin SBINDIR=sbin LIBEXECDIR=libexec SYSCONFDIR=etc LOCALSTATEDIR=var LIBDIR=lib
    INCLUDEDIR=include DATAROOTDIR=share DATADIR=share MANDIR=share/man INFODIR=share/info
    LOCALEDIR=share/locale DOCDIR=share/doc/${PROJECT_NAME})
  string(REPLACE "=" ";" _pair "${_pair}")
  list(POP_FRONT _pair _name)
  if(NOT DEFINED CMAKE_INSTALL_${_name})
    set(CMAKE_INSTALL_${_name} "${_pair}" CACHE PATH "")
  endif()
  set(CMAKE_INSTALL_FULL_${_name} "${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_${_name}}")
endforeach()
