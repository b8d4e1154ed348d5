// Three of the sculpt presets, each written out as a shader would be, and lit as Simloupe lights them.
// SCENE picks one. A scene gives `visit`, which calls a function for each solid that a ray or a cone may meet.

struct V { float x, y, z; };
#define FN __device__ __forceinline__
FN V operator+(V a, V b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
FN V operator-(V a, V b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
FN V operator*(V a, V b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
FN V operator*(V a, float k) { return {a.x * k, a.y * k, a.z * k}; }
FN V filled(float k) { return {k, k, k}; }
FN float dot(V a, V b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
FN float length(V a) { return sqrtf(dot(a, a)); }
FN float length(float a, float b) { return sqrtf(a * a + b * b); }
FN V unit(V a) { return a * rsqrtf(dot(a, a) + 1e-36f); }
FN float sat(float a) { return fminf(fmaxf(a, 0), 1); }
FN float mix(float a, float b, float k) { return a + (b - a) * k; }
FN V mix(V a, V b, float k) { return a + (b - a) * k; }
FN float eased(float a) { a = sat(a); return a * a * (3 - 2 * a); }
FN float square(float a) { return a * a; }
FN float fourth(float a) { return square(square(a)); }

struct Frame {
    V eye, right, up, forward, sun, zenith, horizon, ground, sunlight;
    float far, softness, occlusion, reflections, fog, exposure, time;
    float numbers[64 * 15];  // of the solids that move, worked out by the host
};
struct Material { V colour; float gloss, metal, glow; };
struct Ray { V origin, heading; float widening; };

// The stretch of a ray whose cone may touch a ball.
FN bool meets(const Ray& ray, V centre, float radius, float reach, float& near, float& far) {
    const V to = centre - ray.origin;
    const float along = dot(to, ray.heading), wide = radius + ray.widening * fmaxf(fminf(along + radius, reach), 0);
    const float chord = wide * wide - (dot(to, to) - along * along);
    if (chord < 0) return false;
    near = fmaxf(along - sqrtf(chord), 0), far = fminf(along + sqrtf(chord), reach);
    return near <= far;
}

// The same, for all that lies between two heights.
FN bool between(const Ray& ray, float low, float high, float reach, float& near, float& far) {
    const float fall = ray.widening - ray.heading.y, above = ray.origin.y - high;
    near = above <= 0 ? 0 : fall > 0 ? above / fall : 1e30f;
    far = fall < 0 ? -above / -fall : ray.heading.y < 0 ? (low - ray.origin.y) / ray.heading.y : reach;
    far = fminf(far, reach);
    return near <= far;
}

#if SCENE == 0  // sculpt_lava

FN float drops(const Frame& f, V p, V* colour) {
    const float radii[6] = {0.56f, 0.42f, 0.5f, 0.36f, 0.45f, 0.3f}, width = 0.55f;
    const V paints[6] = {{1, .239f, .353f}, {1, .69f, .125f}, {1, .416f, .122f}, {.698f, .235f, 1}, {1, .184f, .604f}, {1, .894f, .361f}};
    float d = 0;
    #pragma unroll
    for (int k = 0; k < 6; k++) {
        const float own = length(p - V{f.numbers[3 * k], f.numbers[3 * k + 1], f.numbers[3 * k + 2]}) - radii[k];
        if (colour) *colour = k ? mix(paints[k], *colour, sat(0.5f + (own - d) * (0.5f / width))) : paints[0];
        d = k ? fminf(d, own) - square(fmaxf(width - fabsf(d - own), 0)) * (0.25f / width) : own;
    }
    return d;
}
FN float field(const Frame& f, int solid, V p) {
    if (solid == 0) return drops(f, p, nullptr);
    const float r = length(p.x, p.z);
    return p.y + 0.012f * sinf(7 * r - 3.14159265f * f.time) * sat(1.3f - r * (1.f / 6));
}
FN Material material(const Frame& f, int solid, V p) {
    Material m = {{.22f, .314f, .478f}, 0.9f, 0.8f, 0};
    if (solid == 0) drops(f, p, &m.colour), m.gloss = 1, m.metal = 0, m.glow = 0.22f;
    return m;
}
template <class Each> FN void visit(const Frame& f, const Ray& ray, const float& reach, Each each) {
    float near, far;
    if (meets(ray, {f.numbers[18], f.numbers[19], f.numbers[20]}, f.numbers[21], reach, near, far)) each(0, near, far);
    if (between(ray, -0.02f, 0.0121f, reach, near, far)) each(1, near, far);
}
#define SAFE 0.95f

#elif SCENE == 1  // sculpt_crowd

FN float field(const Frame& f, int solid, V p) {
    if (solid == 64) return p.y;
    const float* n = f.numbers + 15 * solid;
    p = p - V{n[0], n[1], n[2]};
    p = {dot(p, {n[3], n[4], n[5]}), dot(p, {n[6], n[7], n[8]}), dot(p, {n[9], n[10], n[11]})};
    const int kind = (solid & 1) + (solid >> 2 & 2);
    if (kind == 0) {
        const V q = {fabsf(p.x) - 0.195f, fabsf(p.y) - 0.195f, fabsf(p.z) - 0.195f};
        return length({fmaxf(q.x, 0), fmaxf(q.y, 0), fmaxf(q.z, 0)}) + fminf(fmaxf(q.x, fmaxf(q.y, q.z)), 0) - 0.08f;
    }
    if (kind == 3) return length({p.x, fmaxf(fabsf(p.y) - 0.21f, 0), p.z}) - 0.21f;
    const float r = length(p.x, p.z);
    if (kind == 1) return length(r - 0.3f, p.y) - 0.12f;
    const float out = fmaxf(r - (p.y < 0 ? 0.33f : 0.08f), 0), over = fabsf(p.y) - 0.31f;
    const float share = sat(((r - 0.33f) * -0.25f + (p.y + 0.31f) * 0.62f) * (1 / 0.4469f));
    const float a = r - 0.33f + 0.25f * share, b = p.y + 0.31f - 0.62f * share;
    const float d = sqrtf(fminf(out * out + over * over, a * a + b * b));
    return fmaxf(a, over) < 0 ? -d : d;
}
FN Material material(const Frame& f, int solid, V p) {
    if (solid == 64) return {{.788f, .776f, .753f}, 0.35f, 0, 0};
    const float* n = f.numbers + 15 * solid;
    return {{n[12], n[13], n[14]}, 0.8f, 0, 0};
}
// The solids stand in 8 rows of 8, so only those under the ray's path through their layer are tried.
template <class Each> FN void visit(const Frame& f, const Ray& ray, const float& reach, Each each) {
    float near, far;
    if (between(ray, -0.01f, 1e-5f, reach, near, far)) each(64, near, far);
    if (!between(ray, 0.07f, 1.83f, reach, near, far)) return;
    const V a = ray.origin + ray.heading * near, b = ray.origin + ray.heading * far;
    const float margin = 0.46f + ray.widening * far, per = 1 / 1.15f;
    const int i0 = fmaxf(ceilf((fminf(a.x, b.x) - margin) * per + 3.5f), 0), i1 = fminf(floorf((fmaxf(a.x, b.x) + margin) * per + 3.5f), 7);
    const int j0 = fmaxf(ceilf((fminf(a.z, b.z) - margin) * per + 3.5f), 0), j1 = fminf(floorf((fmaxf(a.z, b.z) + margin) * per + 3.5f), 7);
    for (int j = j1; j >= j0; j--)
        for (int i = i1; i >= i0; i--) {
            const float* n = f.numbers + 15 * (8 * j + i);
            if (meets(ray, {n[0], n[1], n[2]}, 0.46f, reach, near, far)) each(8 * j + i, near, far);
        }
}
#define SAFE 1.f

#else  // sculpt_bulb

FN float field(const Frame& f, int solid, V seed) {
    V p = seed;
    float stretch = 1, radius = length(p);
    #pragma unroll
    for (int round = 0; round < 4; round++) {
        if (radius >= 4) break;
        const float level = length(p.x, p.z), per = 1 / fmaxf(level, 1e-12f), growth = fourth(radius) * square(radius) * radius;
        float up = p.y, out = level, ahead = p.z * per, aside = p.x * per;
        #pragma unroll
        for (int k = 0; k < 3; k++) {
            const float u = up * up - out * out, h = ahead * ahead - aside * aside;
            out = 2 * up * out, aside = 2 * ahead * aside, up = u, ahead = h;
        }
        stretch = fmaxf(8 * growth, 3) * stretch + 1;
        p = V{out * aside, up, out * ahead} + seed, radius = fmaxf(length(p), 1e-6f);
    }
    return fminf(0.5f * logf(radius) * radius / stretch, length(seed)) - 0.002f;
}
FN Material material(const Frame& f, int solid, V p) {
    return {mix({0.42f, 0.1f, 0.3f}, {1, 0.82f, 0.5f}, eased((length(p) - 0.72f) / 0.36f)), 0.25f, 0, 0};
}
template <class Each> FN void visit(const Frame& f, const Ray& ray, const float& reach, Each each) {
    float near, far;
    if (meets(ray, filled(0), 1.25f, reach, near, far)) each(0, near, far);
}
#define SAFE (1.f / 3)

#endif

FN float finest(float depth) { return 4e-5f * (depth + 1); }

// Over-relaxed sphere tracing, as far as a change of sign. Gives the solid, or -1.
FN int trace(const Frame& f, const Ray& ray, float& reach) {
    int found = -1;
    visit(f, ray, reach, [&](int solid, float t, float far) {
        float behind = 0, stride = 0, boldness = 1.6f;
        for (int step = 0; step < 2048; step++) {
            const float d = field(f, solid, ray.origin + ray.heading * (t + stride)) * SAFE;
            if (stride > fmaxf(behind, finest(t)) && (d <= 0 || behind + d < stride)) {
                stride = fmaxf(behind, finest(t)), boldness = 1;
            } else if (d <= 0) {
                reach = t + stride * behind / fmaxf(behind - d, 1e-18f), found = solid;
                return;
            } else {
                t += stride, behind = d;
                if (t + d >= far) return;
                stride = fminf(fmaxf(d * boldness, finest(t)), far - t);
            }
        }
    });
    return found;
}

FN V normal_at(const Frame& f, int solid, V p, float span) {
    V sum = filled(0);
    #pragma unroll
    for (int k = 0; k < 4; k++) {
        const V corner = {9 >> k & 1 ? 1.f : -1.f, 12 >> k & 1 ? 1.f : -1.f, 10 >> k & 1 ? 1.f : -1.f};
        sum = sum + corner * field(f, solid, p + corner * span);
    }
    return unit(sum);
}

FN float sunlit(const Frame& f, V p, float start) {
    float clearance = 1, reach = f.far * 0.5f;
    visit(f, {p, f.sun, f.softness}, reach, [&](int solid, float t, float far) {
        t = fmaxf(t, start);
        for (int step = 0; step < 96 && t < far && clearance > -0.25f; step++) {
            const float d = field(f, solid, p + f.sun * t), radius = t * f.softness;
            clearance = fminf(clearance, d / radius);
            t += fmaxf(fabsf(d) * fminf(1.5f * SAFE, 0.9f), radius * 0.25f + start * 0.5f);
        }
    });
    return eased((clearance + 0.25f) * 0.8f);
}

FN float openness(const Frame& f, V p, V n) {
    float least[4] = {1e9f, 1e9f, 1e9f, 1e9f}, reach = f.occlusion, hidden = 0;
    const float weights[4] = {0.12f, 0.25f, 0.28f, 0.25f};
    visit(f, {p, n, 1}, reach, [&](int solid, float, float) {
        #pragma unroll
        for (int k = 0; k < 4; k++) least[k] = fminf(least[k], field(f, solid, p + n * (reach * square((k + 1) * 0.25f))));
    });
    #pragma unroll
    for (int k = 0; k < 4; k++) hidden += weights[k] * sat(1 - least[k] / (reach * square((k + 1) * 0.25f)));
    return fmaxf(1 - hidden, 0.22f);
}

FN V sky(const Frame& f, V ray) {
    const float near = square(fourth(sat(dot(ray, f.sun))));
    const V air = mix(mix(f.zenith, f.horizon, fourth(1 - sat(ray.y))), f.ground, eased(-ray.y * 1.4f - 0.1f));
    return air + f.sunlight * (near * 0.1f + fourth(fourth(near)) * 0.5f);
}

FN unsigned toned(float a) { return sat(sqrtf(a * (0.7f + a * 3.6f) / (1 + a * (1.1f + a * 3.45f)))) * 255 + 0.5f; }

extern "C" __global__ void picture(const __grid_constant__ Frame f, int columns, int rows, float* depths, unsigned* pixels) {
    const int column = blockIdx.x * 8 + threadIdx.x, row = blockIdx.y * 8 + threadIdx.y;
    if (column >= columns || row >= rows) return;
    const float u = (column + 0.5f) * 2 / columns - 1, v = 1 - (row + 0.5f) * 2 / rows;
    Ray ray = {f.eye, unit(f.forward + f.right * u + f.up * v), 0};
    V colour = filled(0), throughput = filled(1);
    for (int bounce = 0; bounce < 2; bounce++) {
        float depth = f.far;
        const int solid = trace(f, ray, depth);
        if (!bounce) depths[row * columns + column] = depth;
        const V behind = sky(f, ray.heading);
        if (solid < 0) { colour = colour + throughput * behind; break; }
        const float span = 4 * finest(depth);
        V p = ray.origin + ray.heading * depth;
        const V n = normal_at(f, solid, p, span);
        const Material m = material(f, solid, p);
        p = p + n * (1.5f * span);
        const float direct = dot(n, f.sun) > 0 ? dot(n, f.sun) * sunlit(f, p, 3 * span) : 0;
        const float open = bounce ? 1 : openness(f, p, n), facing = sat(-dot(ray.heading, n));
        const V albedo = m.colour * m.colour * (filled(0.75f) + m.colour * 0.25f), mirrored = ray.heading + n * (2 * facing);
        const V ambient = mix(f.ground, mix(f.zenith, f.horizon, 0.4f), 0.5f + 0.5f * n.y) * open;
        const float blur = fourth(mix(0.8f, 0.3f, m.gloss));
        const float glint = direct * m.gloss * blur / square(blur + 1 - dot(mirrored, f.sun)) * 0.5f;
        V lit = albedo * ((f.sunlight * direct + ambient) * (1 - m.metal * m.gloss * 0.85f) + filled(m.glow));
        lit = lit + f.sunlight * mix(filled(0.06f), albedo * 0.3f, m.metal) * glint;
        const float fresnel = m.gloss * (0.05f + 0.75f * fourth(1 - facing) * (1 - facing));
        const V mirror = mix(filled(fresnel), mix(albedo, filled(1), fresnel) * mix(0.3f, 0.9f, m.gloss), m.metal);
        const float clear = (1 - eased(depth / f.far * 2 - 1)) / fourth(1 + square(depth * f.fog) * 0.25f);
        const V onward = throughput * mirror * clear;
        const bool bouncing = bounce < f.reflections && dot(onward, filled(1)) > 0.045f;
        if (!bouncing) lit = lit + mirror * sky(f, mirrored) * open;
        colour = colour + throughput * mix(behind, lit, clear);
        if (!bouncing) break;
        throughput = onward, ray = {p, mirrored, 0};
    }
    colour = colour * f.exposure;
    pixels[row * columns + column] = 0xFF000000u | toned(colour.z) << 16 | toned(colour.y) << 8 | toned(colour.x);
}
