# Debian's libjs-chart.js. The page is written for the API of version 3.
find_file(STORMSIM_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, as one script")

# In the order in which they use one another.
set(scripts elements.js study.js marks.js axes.js charts.js curves.js blocks.js latency.js tables.js
            study_page.js regression_page.js coverage_page.js main.js)
list(TRANSFORM scripts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/assets/)
add_custom_command(OUTPUT page.js COMMAND ${CMAKE_COMMAND} -E cat ${scripts} > page.js DEPENDS ${scripts} VERBATIM)

# Apart from the code, so that neither is compiled again for the other.
add_library(stormsim_page_assets STATIC)
stormsim_embed(stormsim_page_assets page_html ${CMAKE_CURRENT_SOURCE_DIR}/assets/page.html)
stormsim_embed(stormsim_page_assets page_style ${CMAKE_CURRENT_SOURCE_DIR}/assets/page.css)
stormsim_embed(stormsim_page_assets page_script ${CMAKE_CURRENT_BINARY_DIR}/page.js)
stormsim_embed(stormsim_page_assets page_chart_js ${STORMSIM_CHART_JS})

stormsim_library(page UNITY COLD
    SOURCES page.cpp page_data.cpp run_table.cpp
    USES stormsim_page_assets stormsim_regress stormsim_sweep)

stormsim_test(page SOURCES page_test.cpp USES stormsim_program)
