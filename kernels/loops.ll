; What Taichi cannot say to LLVM about a loop on the CPU.
; After a change, run: llvm-as-15 -opaque-pointers=0 loops.ll -o loops.bc

; Each counts one lane. Once it is inlined, its branch closes the loop, and the hints go with it.
define void @next_lane_16_wide(i32* %lane, i32* %lanes, i32* %done) alwaysinline {
entry:
  %more = call i1 @counted(i32* %lane, i32* %lanes)
  br i1 %more, label %exit, label %last, !llvm.loop !0
last:
  store i32 1, i32* %done
  br label %exit
exit:
  ret void
}

define void @next_lane_8_wide(i32* %lane, i32* %lanes, i32* %done) alwaysinline {
entry:
  %more = call i1 @counted(i32* %lane, i32* %lanes)
  br i1 %more, label %exit, label %last, !llvm.loop !4
last:
  store i32 1, i32* %done
  br label %exit
exit:
  ret void
}

define internal i1 @counted(i32* %lane, i32* %lanes) alwaysinline {
  %now = load i32, i32* %lane
  %next = add nuw nsw i32 %now, 1
  store i32 %next, i32* %lane
  %count = load i32, i32* %lanes
  %more = icmp slt i32 %next, %count
  ret i1 %more
}

; Makes no code. Without it, a loop that leads straight into another would lose its hints.
define void @after_lanes() alwaysinline {
  call void @llvm.sideeffect()
  ret void
}

; Arithmetic that LLVM may fuse, estimate and add up in any order, with whatever instructions the processor has. As in
; instructions.ll, each takes the addresses of its operands, and overwrites the first.
define void @add_product_f32(float* %sum, float* %a, float* %b) alwaysinline {
  %s = load float, float* %sum
  %x = load float, float* %a
  %y = load float, float* %b
  %p = fmul contract float %x, %y
  %r = fadd reassoc contract nsz float %s, %p
  store float %r, float* %sum
  ret void
}

define void @reciprocal_root_f32(float* %a) alwaysinline {
  %x = load float, float* %a
  %s = call afn contract float @llvm.sqrt.f32(float %x)
  %r = fdiv afn arcp contract float 1.0, %s
  store float %r, float* %a
  ret void
}

declare float @llvm.sqrt.f32(float)
declare void @llvm.sideeffect()

!0 = distinct !{!0, !1, !2, !3}
!1 = !{!"llvm.loop.vectorize.width", i32 16}
!2 = !{!"llvm.loop.interleave.count", i32 1}
!3 = !{!"llvm.loop.unroll.disable"}
!4 = distinct !{!4, !5, !2, !3}
!5 = !{!"llvm.loop.vectorize.width", i32 8}
