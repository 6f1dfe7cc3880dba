# Run as a script: joins the message catalogues in the list CATALOGUES into C++ string literals in OUTPUT.
set(literal "")
foreach(catalogue IN LISTS CATALOGUES)
    file(READ "${catalogue}" text)
    string(APPEND literal "R\"catalogue(${text}\n)catalogue\",\n")
endforeach()
file(WRITE "${OUTPUT}" "${literal}")
