// Definitions for what the wheel declares and does not export. One file of a build includes this.
#pragma once

#include <dlfcn.h>

#include "op_plugin/utils/op_api_common.h"

const char* npuport::ask_runtime(const char* function) {
  void* const found = dlsym(dlopen("libascendcl.so", RTLD_LAZY | RTLD_NOLOAD), function);
  const char* const answer = found ? reinterpret_cast<const char* (*)()>(found)() : nullptr;
  return answer ? answer : "";
}

std::string formatErrorCode(SubModule, ErrCode) { return ""; }

/// The first SoC of the chip's family, which is all that kernels tell apart.
const c10_npu::SocVersion& c10_npu::GetSocVersion() {
  static const SocVersion version = [] {
    const std::string name = npuport::ask_runtime("aclrtGetSocName");
    if (name.starts_with("Ascend950")) return SocVersion::Ascend950;
    if (name.starts_with("Ascend910_")) return SocVersion::Ascend910_9391;
    if (name.starts_with("Ascend910B") && name != "Ascend910B") return SocVersion::Ascend910B1;
    if (name.starts_with("Ascend310B")) return SocVersion::Ascend310B1;
    return name.starts_with("Ascend310P") ? SocVersion::Ascend310P1 : SocVersion::Ascend910PremiumA;
  }();
  return version;
}

bool c10_npu::IsAclnnOnly() { return GetSocVersion() >= SocVersion::Ascend950; }

namespace at_npu::native {

aclDataType OpPreparation::convert_to_acl_data_type(const at::ScalarType& dtype) {
  return ::ConvertType(dtype);
}

at::ScalarType OpPreparation::convert_to_scalar_type(const aclDataType dtype) {
  for (const at::ScalarType same :
       {at::kFloat, at::kHalf, at::kBFloat16, at::kDouble, at::kBool, at::kChar, at::kShort,
        at::kInt, at::kLong, at::kComplexFloat, at::kComplexDouble, at::kFloat8_e5m2,
        at::kFloat8_e4m3fn, at::kFloat8_e8m0fnu}) {
    if (convert_to_acl_data_type(same) == dtype) return same;
  }
  return at::kByte;  // It carries the dtypes that torch lacks.
}

at::Tensor OpPreparation::apply_tensor_with_format(c10::IntArrayRef sizes,
                                                   const c10::TensorOptions& options,
                                                   int64_t format, bool) {
  TORCH_CHECK(format == ACL_FORMAT_ND,
              "a kernel that is built alone can allocate only in the format ND");
  return apply_tensor_without_format(sizes, options);
}

}  // namespace at_npu::native
