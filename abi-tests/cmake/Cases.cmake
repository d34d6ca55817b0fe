# Turns cases into tests, and applies the list of tests that AMD's library fails.

set(TIME_LIMIT 60 CACHE STRING "Seconds that one test may take")

# Adds the test NAME, which runs COMMAND, with LABELS.
function(abi_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;LABELS")
  if(DEFINED stock_outcome_${name})
    list(PREPEND arg_COMMAND sh ${PROJECT_SOURCE_DIR}/support/expect-stock-failure.sh
         ${stock_outcome_${name}} "${stock_reason_${name}}")
    list(APPEND arg_LABELS stock-fails)
  endif()
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${TIME_LIMIT} LABELS "${arg_LABELS}")
endfunction()

# Adds the test PREFIX.FILE.CASE for each CASE line in FOLDER's .hip files, run by PROGRAM.
# Further arguments are labels.
function(add_cases prefix program folder)
  hip_sources(sources ${folder})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM file)
    file(READ ${source} text)
    string(REGEX MATCHALL "\nCASE\\([^)]+\\)" cases "${text}")
    foreach(case IN LISTS cases)
      string(REGEX MATCHALL "[a-z0-9_]+" labels "${case}")
      list(POP_FRONT labels name)
      abi_test(${prefix}.${file}.${name}
        COMMAND ${PROJECT_BINARY_DIR}/${program} ${file}.${name} LABELS ${labels} ${ARGN})
    endforeach()
  endforeach()
endfunction()

# Adds the test FOLDER.SCRIPT.NAME for each `case_NAME() { # LABELS` in FOLDER's scripts, with the
# label FOLDER. Further arguments are settings of the environment.
function(add_script_cases folder)
  file(GLOB scripts CONFIGURE_DEPENDS ${folder}/*.sh)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
  foreach(script IN LISTS scripts)
    cmake_path(GET script STEM file)
    file(STRINGS ${script} cases REGEX "^case_")
    foreach(case IN LISTS cases)
      string(SUBSTRING "${case}" 5 -1 case)
      string(REGEX MATCHALL "[a-z0-9_]+" labels "${case}")
      list(POP_FRONT labels name)
      abi_test(${folder}.${file}.${name} COMMAND ${script} ${name} LABELS ${labels} ${folder})
      set_tests_properties(${folder}.${file}.${name} PROPERTIES ENVIRONMENT "${ARGN}")
    endforeach()
  endforeach()
endfunction()

# Sets stock_outcome_TEST and stock_reason_TEST for this ABI's entries, and stock_failures to all names.
macro(read_stock_failures list)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list})
  file(STRINGS ${list} entries REGEX "^[^#]")
  foreach(entry IN LISTS entries)
    if(NOT entry MATCHES "^([^ ]+) +([0-9.,]+) +(fails|undefined) +([^;]+)$")
      message(FATAL_ERROR "${list}: expected `TEST VERSIONS fails|undefined REASON`, found: ${entry}")
    endif()
    list(APPEND stock_failures ${CMAKE_MATCH_1})
    string(REPLACE "," ";" versions ${CMAKE_MATCH_2})
    if(HIP_ABI IN_LIST versions OR HIP_RELEASE IN_LIST versions)
      set(stock_outcome_${CMAKE_MATCH_1} ${CMAKE_MATCH_3})
      set(stock_reason_${CMAKE_MATCH_1} "${CMAKE_MATCH_4}")
    endif()
  endforeach()
endmacro()

function(check_that_stock_failures_exist)
  foreach(name IN LISTS stock_failures)
    if(NOT TEST ${name} AND NOT ONLY_FILES)
      message(FATAL_ERROR "stock-failures.txt names ${name}, which is not a test")
    endif()
  endforeach()
endfunction()
