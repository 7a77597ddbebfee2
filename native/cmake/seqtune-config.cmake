# find_package(seqtune) gives seqtune::seqtune, the shared library, and seqtune::static.
include("${CMAKE_CURRENT_LIST_DIR}/seqtune-targets.cmake")
