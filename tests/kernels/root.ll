target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

declare float @__nv_sqrtf(float)

define void @root(float %x, float* %out) {
  %result = call float @__nv_sqrtf(float %x)
  store float %result, float* %out
  ret void
}

!nvvm.annotations = !{!0}
!nvvmir.version = !{!1}
!0 = !{void (float, float*)* @root, !"kernel", i32 1}
!1 = !{i32 2, i32 0, i32 3, i32 1}
