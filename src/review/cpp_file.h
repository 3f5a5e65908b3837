#pragma once

#include "review/file.h"

namespace npuport::review {

/// A C, C++ or CUDA source under review. Its tree may well have error nodes.
class CppFile final : public File {
 public:
  /// Whether `source` could hold anything of CUDA's. The rest is not worth parsing.
  static bool may_use_cuda(Source source);

  CppFile(const Project& project, Source source)
      : File(project, source), tree(project.grammars.cuda, source.text) {}

  const syntax::Tree tree;

  void check() { run_rules(&Rule::cpp); }
};

inline bool CppFile::may_use_cuda(Source source) {
  return language_of(source.path) == Language::cuda || contains(source.text, "NvInfer") ||
         has_word(source.text, {"cuda", "cu", "cublas", "cudnn", "cufft", "curand", "cusparse",
                                "cutlass", "nccl", "thrust"});
}

}  // namespace npuport::review
