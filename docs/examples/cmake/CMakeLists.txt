cmake_minimum_required(VERSION 3.20)
project(kernels NONE)
enable_testing()
find_program(PTXGEN ptxgen REQUIRED)

# add_ptx(NAME INPUTS FILE... FLAGS FLAG...) builds NAME.ptx, and adds a test that verifies it.
function(add_ptx name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "INPUTS;FLAGS")
  list(TRANSFORM ARG_INPUTS PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
  add_custom_command(
    OUTPUT ${name}.ptx
    COMMAND "${PTXGEN}" ${ARG_INPUTS} ${ARG_FLAGS} -o ${name}.ptx --depfile ${name}.d --cache "${CMAKE_BINARY_DIR}/ptxgen-cache"
    DEPENDS ${ARG_INPUTS} "${PTXGEN}"
    DEPFILE ${name}.d
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${name}.ptx)
  add_test(NAME verify-${name} COMMAND "${PTXGEN}" verify ${ARG_INPUTS} ${ARG_FLAGS})
endfunction()

add_ptx(saxpy INPUTS saxpy.ll FLAGS --arch sm_80 -O3)
