// Catch2 v2 has no library to link a main from.
#define CATCH_CONFIG_MAIN
#include "tests/catch.hpp"
