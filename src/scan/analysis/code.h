#pragma once

#include <functional>
#include <string>

#include "scan/python/python_file.h"

// What a piece of Python holds, by its tree. Comments and docstrings are no part of any answer.

namespace npuport::scan {

/// The identifiers and strings in `node`, with blanks between: the text that a guess may search.
std::string names_in(Node node);
/// The same for the statement around `node`, of a compound one only the header.
std::string names_in_statement(Node node);

bool has_identifier(const PythonFile& file, std::string_view name);
bool has_literal(const PythonFile& file, std::string_view text);
/// Whether the file uses this resolved name, or one under it.
bool refers_to(const PythonFile& file, std::string_view name);
/// Whether the file calls a function or method with one of these names.
bool calls_method(const PythonFile& file, Words methods);

/// Whether the value of `node` is computed from a resolved name for which `test` holds.
bool depends_on(const PythonFile& file, Node node,
                const std::function<bool(std::string_view)>& test);

bool defines_method(Node class_definition, std::string_view name);
/// Whether any class of the file does.
bool defines_method(const PythonFile& file, std::string_view name);

/// Whether the file is a package's setup.py: it calls the setup() of setuptools or its like.
bool is_build_script(const PythonFile& file);
/// Whether the file holds kernels in a string, for `load_inline` to compile.
bool compiles_inline_cuda(const PythonFile& file);
/// The long options that the file gives to an argparse parser, as they are written.
std::vector<std::string_view> options_defined_by(const PythonFile& file);

}  // namespace npuport::scan
