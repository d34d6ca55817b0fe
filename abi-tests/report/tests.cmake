add_script_cases(report TEST_CHECKOUT=${checkout} TEST_CTEST=${CMAKE_CTEST_COMMAND})
