// The classic workloads. A block has BLOCK threads, as a row, or for a picture as a tile.

extern "C" __global__ void forces(const float4* bodies, int count, float softening2, float* out) {
    __shared__ float4 tile[BLOCK];
    const int i = blockIdx.x * BLOCK + threadIdx.x;
    const float4 own = bodies[min(i, count - 1)];
    float ax = 0, ay = 0, az = 0;
    for (int start = 0; start < count; start += BLOCK) {
        const int j = start + threadIdx.x;
        tile[threadIdx.x] = j < count ? bodies[j] : make_float4(0, 0, 0, 0);
        __syncthreads();
        #pragma unroll 32
        for (int k = 0; k < BLOCK; k++) {
            const float4 other = tile[k];
            const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
            const float inverse = rsqrtf(softening2 + dx * dx + dy * dy + dz * dz);
            const float weight = other.w * inverse * inverse * inverse;
            ax += weight * dx, ay += weight * dy, az += weight * dz;
        }
        __syncthreads();
    }
    if (i < count) out[i] = ax, out[count + i] = ay, out[2 * count + i] = az;
}

__device__ uint2 philox(unsigned counter, uint2 key) {
    unsigned c0 = counter, c1 = 0, c2 = 0, c3 = 0;
    #pragma unroll
    for (int round = 0; round < 10; round++) {
        const unsigned long long first = 0xD2511F53ull * c0, second = 0xCD9E8D57ull * c2;
        c0 = unsigned(second >> 32) ^ c1 ^ key.x, c2 = unsigned(first >> 32) ^ c3 ^ key.y;
        c1 = unsigned(second), c3 = unsigned(first);
        key.x += 0x9E3779B9, key.y += 0xBB67AE85;
    }
    return make_uint2(c0, c1);
}

extern "C" __global__ void walks(
    const float* starts, int count, unsigned low, unsigned high, float epsilon, int cap, float* out
) {
    const int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i >= count) return;
    const uint2 key = philox(i, make_uint2(low, high));
    float x = starts[i], y = starts[count + i];
    for (int step = 0; step < cap; step++) {
        const float radius = fmaxf(1 - sqrtf(x * x + y * y), 0);
        if (radius <= epsilon) break;
        const float angle = (philox(step, key).x >> 8) * (6.2831853f / 16777216);
        x += radius * cosf(angle), y += radius * sinf(angle);
    }
    const float inverse = rsqrtf(fmaxf(x * x + y * y, 1e-6f));
    x *= inverse, y *= inverse;
    out[i] = x * x * x - 3 * x * y * y;
}

extern "C" __global__ void mandelbrot(
    int rows, int columns, float x0, float y0, float across, float up, int limit, float* out
) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || column >= columns) return;
    const float cx = x0 + column * across, cy = y0 + row * up;
    float x = cx, y = cy, xx = x * x, yy = y * y;
    int count = 0;
    #pragma unroll 8
    while (count < limit) {
        y = (x + x) * y + cy, x = (xx - yy) + cx;
        xx = x * x, yy = y * y, count++;
        if (xx + yy >= 4) break;
    }
    out[row * columns + column] = count;
}

__device__ float ball(float x, float y, float z, float radius) { return sqrtf(x * x + y * y + z * z) - radius; }

extern "C" __global__ void raymarch(int rows, int columns, int limit, float far, float* out) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || column >= columns) return;
    const float u = (column + 0.5f) * (2.0f / columns) - 1, v = 1 - (row + 0.5f) * (2.0f / rows);
    const float inverse = rsqrtf(u * u + v * v + 1.96f), dx = u * inverse, dy = v * inverse, dz = 1.4f * inverse;
    float t = 0;
    for (int step = 0; step < limit; step++) {
        const float x = dx * t, y = 1.2f + dy * t, z = dz * t;
        const float small = fminf(ball(x + 2.2f, y - 0.6f, z - 5, 0.6f), ball(x - 1.9f, y - 0.8f, z - 7.5f, 0.8f));
        const float distance = fminf(fminf(y, ball(x, y - 1, z - 6, 1)), small);
        t = fminf(t + fmaxf(distance, 0), far);
        if (distance < 1e-4f || t >= far) break;
    }
    out[row * columns + column] = t;
}

// A thread takes a strip of STRIP cells, one above another, so that their loads are in flight together.
extern "C" __global__ void stencil(int rows, int columns, const float* __restrict__ x, float* __restrict__ out) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * STRIP;
    if (column >= columns) return;
    float middle[STRIP + 2];
    #pragma unroll
    for (int k = 0; k < STRIP + 2; k++) {
        const int row = top + k - 1;
        middle[k] = row >= 0 && row < rows ? x[row * columns + column] : 0;
    }
    #pragma unroll
    for (int k = 0; k < STRIP; k++) {
        const int at = (top + k) * columns + column;
        if (top + k < rows) {
            const float beside = (column > 0 ? x[at - 1] : 0) + (column + 1 < columns ? x[at + 1] : 0);
            out[at] = 0.25f * (middle[k] + middle[k + 2] + beside);
        }
    }
}

extern "C" __global__ void warp2d(
    int rows, int columns, const float* __restrict__ x, float ca, float sa, float tx, float ty, float* __restrict__ out
) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * STRIP;
    if (column >= columns) return;
    #pragma unroll
    for (int k = 0; k < STRIP; k++) {
        const int row = min(top + k, rows - 1);
        const float across = fminf(fmaxf(column * ca + row * sa + tx, 0), columns - 1);
        const float down = fminf(fmaxf(row * ca - column * sa + ty, 0), rows - 1);
        const int left = across, upper = down, right = min(left + 1, columns - 1), lower = min(upper + 1, rows - 1);
        const float a = x[upper * columns + left], b = x[upper * columns + right];
        const float c = x[lower * columns + left], d = x[lower * columns + right];
        const float high = a + (b - a) * (across - left), low = c + (d - c) * (across - left);
        out[row * columns + column] = high + (low - high) * (down - upper);
    }
}
