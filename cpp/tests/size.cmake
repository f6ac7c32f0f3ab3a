# Fails if PROGRAM passes the cap, which leaves out the shared C++ runtime.
set(cap 1000000)
file(SIZE ${PROGRAM} bytes)
message(STATUS "${bytes} bytes")
if(bytes GREATER cap)
  message(FATAL_ERROR "A program that loads and predicts has ${bytes} bytes, past the cap of ${cap}.")
endif()
