# Lists the system calls that a kernel header names; none if this architecture lacks the header.
function(list_syscalls header file)
    execute_process(
        COMMAND ${CMAKE_C_COMPILER} -E -dM -include ${header} -x c /dev/null
        OUTPUT_VARIABLE macros ERROR_QUIET)
    string(REGEX MATCHALL "#define __NR_[a-z0-9_]+ [^\n]+" syscalls "${macros}")
    list(FILTER syscalls EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall) ")
    list(TRANSFORM syscalls REPLACE "#define __NR_([^ ]+) (.*)" "[\\2] = \"\\1\",")
    list(JOIN syscalls "\n" syscalls)
    file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/generated/collect/histograms/${file} CONTENT "${syscalls}\n")
endfunction()
list_syscalls(asm/unistd.h syscalls.inc)
list_syscalls(asm/unistd_32.h syscalls_32.inc)

folder_library(collect
    PUBLIC sandbox
    PRIVATE PkgConfig::libtraceevent PkgConfig::libxxhash ${CMAKE_DL_LIBS})
