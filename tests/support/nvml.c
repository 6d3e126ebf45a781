/* A stand-in for libnvidia-ml.so.1, driven by the real pynvml binding.
 *
 * The file named by FAKE_NVML has a line for each GPU, read at every call:
 *     kind utilization memory-MiB watts pid
 * h: an H100 with GPM.  o: an old card and driver, with few fields.
 * m: an H100 with two MIG slices.  l: lost.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, TOO_SMALL = 7, LOST = 15 };
typedef unsigned int uint;
typedef unsigned long long u64;
typedef struct { char kind; uint utilization, pid; double mib, watts; int index, slice; } Gpu;

/* A handle is 1 + index, plus 256 times the slice's instance ID. */
static int find(long handle, Gpu *gpu) {
    FILE *file = fopen(getenv("FAKE_NVML"), "r");
    int found = 0;
    for (int line = 1; !found && fscanf(file, " %c %u %lf %lf %u", &gpu->kind, &gpu->utilization,
                                        &gpu->mib, &gpu->watts, &gpu->pid) == 5; line++)
        found = line == handle % 256;
    fclose(file);
    gpu->index = handle % 256 - 1;
    gpu->slice = handle / 256;
    return !found ? NOT_FOUND : gpu->kind == 'l' ? LOST : OK;
}

#define GPU Gpu gpu; int status = find(handle, &gpu); if (status) return status
#define ONLY(kinds) GPU; if (!strchr(kinds, gpu.kind)) return NOT_SUPPORTED

int nvmlInitWithFlags(uint flags) { return getenv("FAKE_NVML") ? OK : 9; }
const char *nvmlErrorString(int status) { return "a fake error"; }
int nvmlDeviceGetCount_v2(uint *count) {
    Gpu gpu;
    for (*count = 0; find(*count + 1, &gpu) != NOT_FOUND;) ++*count;
    return OK;
}
int nvmlDeviceGetHandleByIndex_v2(uint index, long *handle) { *handle = index + 1; return OK; }
int nvmlDeviceGetUUID(long handle, char *out, uint size) {
    GPU; snprintf(out, size, "GPU-aaaa-%d", gpu.index); return OK;
}
int nvmlDeviceGetName(long handle, char *out, uint size) {
    GPU;
    snprintf(out, size, "%s%s", gpu.kind == 'o' ? "Tesla T4" : "NVIDIA H100 80GB HBM3",
             gpu.slice == 1 ? " MIG 3g.40gb" : "");
    return OK;
}
int nvmlDeviceGetUtilizationRates(long handle, uint *rates) {
    ONLY("ho"); rates[0] = gpu.utilization; rates[1] = gpu.utilization / 4; return OK;
}
int nvmlDeviceGetMemoryInfo(long handle, u64 *memory) {
    GPU; memory[0] = 15360ULL << 20; memory[2] = (u64)(gpu.mib + 447) << 20; return OK;
}
int nvmlDeviceGetMemoryInfo_v2(long handle, u64 *memory) {
    ONLY("hm"); memory[1] = 81559ULL << 20; memory[4] = gpu.slice == 2 ? 0 : (u64)gpu.mib << 20; return OK;
}
int nvmlDeviceGetPowerUsage(long handle, uint *mw) { ONLY("hm"); *mw = gpu.watts * 1000 + 0.5; return OK; }
int nvmlDeviceGetEnforcedPowerLimit(long handle, uint *mw) { ONLY("hm"); *mw = 700000; return OK; }
int nvmlDeviceGetPowerManagementDefaultLimit(long handle, uint *mw) { ONLY("hm"); *mw = 700000; return OK; }
int nvmlDeviceGetTemperature(long handle, uint sensor, uint *c) { GPU; *c = 41; return OK; }
int nvmlDeviceGetClockInfo(long handle, uint clock, uint *mhz) { ONLY("hm"); *mhz = 1980; return OK; }
int nvmlDeviceGetCurrentClocksEventReasons(long handle, u64 *mask) { ONLY("hm"); *mask = 0; return OK; }
int nvmlDeviceGetCurrentClocksThrottleReasons(long handle, u64 *mask) { GPU; *mask = 0x20; return OK; }
int nvmlDeviceGetEncoderUtilization(long handle, uint *percent, uint *period) { ONLY("h"); *percent = 0; return OK; }
int nvmlDeviceGetDecoderUtilization(long handle, uint *percent, uint *period) { ONLY("h"); *percent = 0; return OK; }

int nvmlDeviceGetMigMode(long handle, uint *current, uint *pending) {
    ONLY("hm"); *current = *pending = gpu.kind == 'm'; return OK;
}
int nvmlDeviceGetMaxMigDeviceCount(long handle, uint *count) { *count = 7; return OK; }
int nvmlDeviceGetMigDeviceHandleByIndex(long handle, uint place, long *slice) {
    if (place != 0 && place != 3) return NOT_FOUND;
    *slice = handle + (place ? 512 : 256);
    return OK;
}
int nvmlDeviceGetGpuInstanceId(long handle, uint *id) { *id = handle / 256; return OK; }
int nvmlDeviceGetAttributes_v2(long handle, uint *attributes) {
    attributes[6] = handle / 256 == 1 ? 3 : 2;
    ((u64 *)attributes)[4] = 20096;
    return OK;
}

int nvmlDeviceGetComputeRunningProcesses_v3(long handle, uint *count, uint *processes) {
    GPU;
    uint room = *count;
    *count = gpu.pid && gpu.slice != 2;
    if (*count > room) return TOO_SMALL;
    if (*count) processes[0] = gpu.pid;
    return OK;
}

/* A GPM sample holds the handle that it was taken of. SM activity is 0.8 of utilization. */
typedef struct { uint id, status; double value; char *names[3]; } Metric;
typedef struct { uint version, count; long *earlier, *latest; Metric metrics[]; } Query;

int nvmlGpmQueryDeviceSupport(long handle, uint *support) { ONLY("hm"); support[1] = 1; return OK; }
int nvmlGpmSampleAlloc(long **sample) { *sample = calloc(1, sizeof(long)); return OK; }
int nvmlGpmSampleGet(long handle, long *sample) { *sample = handle; return OK; }
int nvmlGpmMigSampleGet(long handle, uint instance, long *sample) { *sample = handle + 256 * instance; return OK; }
int nvmlGpmMetricsGet(Query *query) {
    long handle = *query->earlier;
    GPU;
    for (Metric *metric = query->metrics; metric < query->metrics + query->count; metric++) {
        metric->status = metric->id == 10 ? NOT_SUPPORTED : OK;
        metric->value = gpu.slice == 2 ? 0 : gpu.utilization * (metric->id == 1 ? 1 : metric->id == 2 ? 0.8 : 0.5);
    }
    return OK;
}
