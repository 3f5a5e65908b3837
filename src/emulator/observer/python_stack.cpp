#include "emulator/observer/python_stack.h"

#include <Python.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <unordered_map>

namespace npuport::observer {
namespace {

struct Release {
  void operator()(void* object) const { Py_DECREF(static_cast<PyObject*>(object)); }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

/// Which source files are the user's. The GIL guards it.
class Files {
 public:
  std::vector<std::string> library_folders;

  /// The path to report for a code object's file name, or null if the file is not the user's.
  const std::string* user_path(PyObject* name) {
    const auto [entry, is_new] = paths_.try_emplace(name);
    if (is_new) {
      Py_INCREF(name);  // Its address must not come to mean another name.
      entry->second = classify(name);
    }
    return entry->second.empty() ? nullptr : &entry->second;
  }

 private:
  std::string classify(PyObject* name) const {
    const Owned<PyObject> bytes(PyUnicode_EncodeFSDefault(name));
    if (!bytes) {
      PyErr_Clear();
      return {};
    }
    std::string text = PyBytes_AsString(bytes.get());
    // Of the names in angle brackets, these two hold a program; the rest are generated code.
    if (text.starts_with('<')) return text == "<string>" || text == "<stdin>" ? text : "";

    std::error_code no_working_folder;
    const auto path = std::filesystem::absolute(text, no_working_folder).lexically_normal();
    const bool in_library = std::ranges::any_of(
        library_folders, [&](const auto& folder) { return path.native().starts_with(folder); });
    const bool written_by_us =
        path.filename() == "npu_compat.py" || path.filename() == "npu_ops.py";
    return in_library || written_by_us ? "" : path.native();
  }

  std::unordered_map<PyObject*, std::string> paths_;
};

Files& files() {
  static Files& files = *new Files;
  return files;
}

}  // namespace

void set_library_folders(std::vector<std::string> folders) {
  files().library_folders = std::move(folders);
}

Line user_line() {
  if (Py_IsInitialized() == 0 || PyGILState_GetThisThreadState() == nullptr) return {};
  const PyGILState_STATE gil = PyGILState_Ensure();
  Line line;
  for (Owned<PyFrameObject> frame(PyThreadState_GetFrame(PyThreadState_Get())); frame;
       frame.reset(PyFrame_GetBack(frame.get()))) {
    const Owned<PyCodeObject> code(PyFrame_GetCode(frame.get()));
    const std::string* file = files().user_path(code->co_filename);
    // "<string>" is also what exec() calls its code, so a real file further out is better.
    const bool is_real = file != nullptr && !file->starts_with('<');
    if (is_real || (file != nullptr && line.file == nullptr)) {
      line = {file, PyFrame_GetLineNumber(frame.get())};
    }
    if (is_real) break;
  }
  PyGILState_Release(gil);
  return line;
}

}  // namespace npuport::observer
