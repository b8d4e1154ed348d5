; Instructions for CUDA that Taichi cannot emit. Each takes the addresses of its operands, and overwrites the first.
; After a change, run: llvm-as-15 -opaque-pointers=0 instructions.ll -o instructions.bc
target triple = "nvptx64-nvidia-cuda"

; As assembly, so that no optimiser can make the quotient approximate, or a product with a reciprocal.
define void @divide_f32(float* %a, float* %b) alwaysinline {
  %x = load float, float* %a
  %y = load float, float* %b
  %r = call float asm "div.rn.ftz.f32 $0, $1, $2;", "=f,f,f"(float %x, float %y) nounwind readnone willreturn
  store float %r, float* %a
  ret void
}

define void @divide_f64(double* %a, double* %b) alwaysinline {
  %x = load double, double* %a
  %y = load double, double* %b
  %r = call double asm "div.rn.f64 $0, $1, $2;", "=d,d,d"(double %x, double %y) nounwind readnone willreturn
  store double %r, double* %a
  ret void
}

; No driver will load a module that holds this. ptx/tasks.py takes it out again.
define void @withhold() alwaysinline {
  call void asm sideeffect "withheld;", ""()
  ret void
}

; Taichi's own root is the slow, correctly rounded one even with fast math.
define void @approximate_sqrt_f32(float* %a) alwaysinline {
  %x = load float, float* %a
  %r = call float @llvm.nvvm.sqrt.approx.ftz.f(float %x)
  store float %r, float* %a
  ret void
}

declare float @llvm.nvvm.sqrt.approx.ftz.f(float)

; m/(s·√s), with the root, the product and the quotient each correctly rounded, as long as nothing in between leaves
; the normal range. These are the usual corrections by fused remainders, without the tests for that and their branches.
define void @over_cubed_root_f32(float* %a, float* %b) alwaysinline {
  %m = load float, float* %a
  %s = load float, float* %b
  %r = call float asm "{ .reg .f32 r, g, n, h, e, d, q;
    rsqrt.approx.ftz.f32 r, $2; mul.rn.ftz.f32 g, $2, r; mul.rn.ftz.f32 h, r, 0f3F000000; neg.ftz.f32 n, g;
    fma.rn.ftz.f32 e, n, g, $2; fma.rn.ftz.f32 g, e, h, g;
    mul.rn.ftz.f32 d, $2, g; neg.ftz.f32 n, d;
    rcp.approx.ftz.f32 r, d; fma.rn.ftz.f32 e, n, r, 0f3F800000; fma.rn.ftz.f32 r, r, e, r;
    mul.rn.ftz.f32 q, $1, r; fma.rn.ftz.f32 e, n, q, $1; fma.rn.ftz.f32 $0, e, r, q; }", "=f,f,f"(float %m, float %s) nounwind readnone willreturn
  store float %r, float* %a
  ret void
}
