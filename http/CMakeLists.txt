file(GLOB static_files CONFIGURE_DEPENDS static/*)
set(assets ${PROJECT_BINARY_DIR}/generated/http/assets.inc)
add_custom_command(
    OUTPUT ${assets}
    COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${CMAKE_CURRENT_SOURCE_DIR}/static -DOUTPUT=${assets}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/assets/assets.cmake
    DEPENDS assets/assets.cmake ${static_files})

folder_library(http PUBLIC client formats PRIVATE PkgConfig::libmicrohttpd)
target_sources(http PRIVATE ${assets})
