/* Enough of libcuda and of TensorRT's libraries for NVIDIA's Python bindings to load. */

#include <string.h>

void *(*look_up)(const char *name); /* Set by driver.py. */

int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long long flags, int *status) {
    *function = strcmp(name, "cuGetProcAddress") ? look_up(name) : (void *)cuGetProcAddress_v2;
    return 0;
}

void createInferBuilder_INTERNAL(void) {}
void createInferRefitter_INTERNAL(void) {}
void createInferRuntime_INTERNAL(void) {}
void createNvOnnxParserRefitter_INTERNAL(void) {}
void createNvOnnxParser_INTERNAL(void) {}
void getBuilderPluginRegistry(void) {}
void getNvOnnxParserVersion(void) {}
void getPluginRegistry(void) {}
void initLibNvInferPlugins(void) {}
