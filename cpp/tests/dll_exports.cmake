# Fails unless the DLL exports every function of the C header, and nothing but the interface.
execute_process(COMMAND ${OBJDUMP} -p ${DLL} OUTPUT_VARIABLE dump COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "Name Pointer. Table[^\n]*(\n[^\n]+)+" table "${dump}")
string(REGEX MATCHALL "\t\\[[^\n]+" rows "${table}")
list(TRANSFORM rows REPLACE ".* " "" OUTPUT_VARIABLE exported)

file(READ ${HEADER} header)
string(REGEX MATCHALL "discriminant_[a-z0-9_]+\\(" missing "${header}")
list(TRANSFORM missing REPLACE "\\(" "")
list(REMOVE_ITEM missing ${exported})
list(FILTER exported EXCLUDE REGEX "^(discriminant_|_Z(N|NK|T[ISV]N)12discriminant2v)")
if(missing OR exported)
  message(FATAL_ERROR "Not exported: ${missing}\nExported, but private: ${exported}")
endif()
