// The operators' C interface, called as torch_npu calls it, and with every kind of bad handle.
#include <array>
#include <vector>

#include "../runtime/fixture.h"

namespace npuport::runtime {

extern "C" {
void* aclCreateTensor(const int64_t* sizes, uint64_t rank, int32_t dtype, const int64_t* strides,
                      int64_t offset, int32_t format, const int64_t* storage_sizes,
                      uint64_t storage_rank, void* storage);
void* aclCreateScalar(void* value, int32_t dtype);
void* aclCreateIntArray(const int64_t* values, uint64_t count);
void* aclCreateBoolArray(const bool* values, uint64_t count);
void* aclCreateTensorList(const void* const* tensors, uint64_t count);
void* aclCreateScalarList(const void* const* scalars, uint64_t count);
Status aclDestroyTensor(const void* tensor);
Status aclDestroyScalar(const void* scalar);
Status aclDestroyIntArray(const void* array);
Status aclDestroyBoolArray(const void* array);
Status aclDestroyTensorList(const void* list);
Status aclDestroyScalarList(const void* list);
Status aclDestroyAclOpExecutor(void* executor);
Status aclGetViewShape(const void* tensor, int64_t** sizes, uint64_t* rank);
Status aclnnAddGetWorkspaceSize(const void* self, const void* other, const void* alpha,
                                const void* out, uint64_t* workspace_size, void** executor);
Status aclnnAdd(void* workspace, uint64_t workspace_size, void* executor, void* stream);
Status aclnnCatGetWorkspaceSize(const void* tensors, int64_t dim, const void* out,
                                uint64_t* workspace_size, void** executor);
Status aclnnFlipGetWorkspaceSize(const void* self, const void* dims, const void* out,
                                 uint64_t* workspace_size, void** executor);
}

namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int32_t kFloat32 = 0;
constexpr int32_t kRowMajor = 2;
constexpr Status kInvalid = Status::operator_invalid_argument;
constexpr Status kNull = Status::operator_null_argument;

/// x = [1, 2], an output for it, and the number 10.
class Operators : public Runtime {
 protected:
  void SetUp() override {
    Runtime::SetUp();
    values = static_cast<float*>(allocate(4 * sizeof(float)));
    std::ranges::copy(std::array{1.F, 2.F, 0.F, 0.F}, values);
    x = tensor_at(values);
    out = tensor_at(values + 2);
    float number = 10;
    ten = aclCreateScalar(&number, kFloat32);
  }

  static void* tensor_at(void* data, int64_t size = 2) {
    return aclCreateTensor(&size, 1, kFloat32, nullptr, 0, kRowMajor, &size, 1, data);
  }

  Status prepare_add(const void* self, const void* alpha, const void* result) {
    return aclnnAddGetWorkspaceSize(self, x, alpha, result, &workspace, &executor);
  }

  /// Handles that were destroyed, of another type, of the runtime, and none at all.
  std::vector<void*> bad_handles() {
    void* tensor = tensor_at(values);
    EXPECT_OK(aclDestroyTensor(tensor));
    EXPECT_OK(prepare_add(x, ten, out));
    EXPECT_OK(aclDestroyAclOpExecutor(executor));
    return {tensor, executor, stream, values, &workspace};
  }

  [[nodiscard]] std::vector<float> result() const { return {values + 2, values + 4}; }

  float* values = nullptr;
  void* x = nullptr;
  void* out = nullptr;
  void* ten = nullptr;
  void* executor = nullptr;
  uint64_t workspace = 0;
};

TEST_F(Operators, AnExecutorOutlivesItsDescriptorsAndRunsOnce) {
  EXPECT_OK(prepare_add(x, ten, out));
  EXPECT_THAT((std::vector{aclDestroyTensor(x), aclDestroyTensor(out), aclDestroyScalar(ten)}),
              Each(Status::ok));
  EXPECT_OK(aclnnAdd(nullptr, 0, executor, stream));
  EXPECT_THAT(result(), ElementsAre(11, 22));
  EXPECT_EQ(aclnnAdd(nullptr, 0, executor, stream), kInvalid);
  EXPECT_EQ(aclDestroyAclOpExecutor(executor), kInvalid);
}

TEST_F(Operators, BadHandlesGetAnErrorCode) {
  int64_t* sizes = nullptr;
  for (void* bad : bad_handles()) {
    EXPECT_THAT(
        (std::vector{
            prepare_add(bad, ten, out),
            prepare_add(x, bad, out),
            prepare_add(x, ten, bad),
            aclnnCatGetWorkspaceSize(bad, 0, out, &workspace, &executor),
            aclnnCatGetWorkspaceSize(aclCreateTensorList(&bad, 1), 0, out, &workspace, &executor),
            aclnnFlipGetWorkspaceSize(x, bad, out, &workspace, &executor),
            aclnnAdd(nullptr, 0, bad, stream),
            aclGetViewShape(bad, &sizes, &workspace),
            aclDestroyTensor(bad),
            aclDestroyScalar(bad),
            aclDestroyIntArray(bad),
            aclDestroyBoolArray(bad),
            aclDestroyTensorList(bad),
            aclDestroyScalarList(bad),
            aclDestroyAclOpExecutor(bad),
        }),
        Each(kInvalid));
  }
  EXPECT_THAT(result(), ElementsAre(0, 0));
}

TEST_F(Operators, ADescriptorOfAnotherTypeIsNamed) {
  EXPECT_EQ(prepare_add(x, x, out), kInvalid);
  EXPECT_THAT(aclGetRecentErrMsg(), HasSubstr("aclnnAdd, argument alpha"));
  EXPECT_EQ(aclDestroyTensor(ten), kInvalid);
  EXPECT_EQ(aclnnAdd(nullptr, 0, x, stream), kInvalid);
}

TEST_F(Operators, NullsGetAnErrorCode) {
  EXPECT_THAT((std::vector{
                  prepare_add(nullptr, ten, out),
                  prepare_add(x, nullptr, out),
                  prepare_add(x, ten, nullptr),
                  aclnnAddGetWorkspaceSize(x, x, ten, out, nullptr, &executor),
                  aclnnAddGetWorkspaceSize(x, x, ten, out, &workspace, nullptr),
                  aclnnAdd(nullptr, 0, nullptr, stream),
                  aclGetViewShape(x, nullptr, nullptr),
                  aclDestroyAclOpExecutor(nullptr),
              }),
              Each(kNull));
}

TEST_F(Operators, ABadDescriptorIsNotMade) {
  EXPECT_THAT((std::vector{
                  tensor_at(values, -1),
                  aclCreateTensor(nullptr, 1, kFloat32, nullptr, 0, kRowMajor, nullptr, 0, values),
                  aclCreateScalar(nullptr, kFloat32),
                  aclCreateIntArray(nullptr, 1),
                  aclCreateBoolArray(nullptr, 1),
                  aclCreateTensorList(nullptr, 1),
                  aclCreateScalarList(nullptr, 1),
              }),
              Each(nullptr));
}

TEST_F(Operators, AListTakesItsElementsWithIt) {
  EXPECT_OK(aclDestroyTensorList(aclCreateTensorList(&out, 1)));
  EXPECT_EQ(aclDestroyTensor(out), kInvalid);
}

TEST_F(Operators, ATensorOutsideDeviceMemoryIsRejected) {
  void* freed = nullptr;
  EXPECT_OK(aclrtMalloc(&freed, 8, 0));
  EXPECT_OK(aclrtFree(freed));
  std::array<float, 2> host{};
  for (void* tensor : {tensor_at(freed), tensor_at(host.data()), tensor_at(nullptr),
                       tensor_at(values, int64_t{1} << 30)}) {
    EXPECT_EQ(prepare_add(tensor, ten, out), kInvalid);
    EXPECT_THAT(aclGetRecentErrMsg(), HasSubstr("not within device memory"));
  }
}

TEST_F(Operators, ABadStreamGetsAnErrorCode) {
  EXPECT_OK(prepare_add(x, ten, out));
  EXPECT_EQ(aclnnAdd(nullptr, 0, executor, x), Status::invalid_handle);
  EXPECT_THAT(result(), ElementsAre(0, 0));
}

}  // namespace
}  // namespace npuport::runtime
