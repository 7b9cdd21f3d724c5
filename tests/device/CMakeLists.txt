wharf_add_test(test-device SOURCES pool_test.cpp LINK wharf::device)
