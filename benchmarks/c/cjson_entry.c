/* The calls that the generated harness makes for an input with no trailer, as one would write them in C. */
#include <stddef.h>
#include <stdint.h>

#include <cJSON.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *end;
    cJSON *json = cJSON_ParseWithLengthOpts(size ? (const char *)data : NULL, size, &end, 0);
    if (json)
        cJSON_Delete(json);
    return 0;
}
