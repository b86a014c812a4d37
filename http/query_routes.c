#include "http/query_routes.h"

#include <string.h>

#include "http/api.h"
#include "http/http.h"
#include "http/metrics.h"

static const QueryRoute routes[] = {
    {"/api/report", "report", HTTP_TYPE_JSON, api_report},
    {"/api/stat", "stat", HTTP_TYPE_JSON, api_stat},
    {"/api/hosts", "hosts", HTTP_TYPE_JSON, api_hosts},
    {"/api/flame", "flame", HTTP_TYPE_JSON, api_flame},
    {"/api/diff", "diff", HTTP_TYPE_JSON, api_diff},
    {"/api/outliers", "outliers", HTTP_TYPE_JSON, api_outliers},
    {"/metrics", "metrics", METRICS_CONTENT_TYPE, metrics_write},
};

const QueryRoute *query_route_find(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        if (strcmp(routes[i].path, path) == 0) {
            return &routes[i];
        }
    }
    return NULL;
}
