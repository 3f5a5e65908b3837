#include "scan/python/notebook.h"

#include <algorithm>
#include <stdexcept>

#include "base/json.h"
#include "base/text.h"

namespace npuport::scan {
namespace {

Node member(Node object, std::string_view key) {
  for (const Node pair : object.children()) {
    if (unquote(pair["key"].text()) == key) return pair["value"];
  }
  return {};
}

/// A byte of a JSON string, as Jupyter writes it.
std::string escaped(char byte) {
  if (byte == '\n') return "\\n";
  if (byte == '\r') return "\\r";
  return byte == '\t' ? "\\t" : std::string(unquote(json_string({&byte, 1})));
}

}  // namespace

Notebook::Notebook(const syntax::Grammar& json, std::string_view text) : text_(text) {
  const syntax::Tree tree(json, text);
  if (tree.first_error()) throw std::invalid_argument("not valid JSON");
  for (const Node cell : member(tree.root().child(0), "cells").children()) {
    if (member(cell, "cell_type").text() == "\"code\"") add_cell(member(cell, "source"));
  }
}

void Notebook::add_cell(Node source) {
  const std::size_t begin = code_.size();
  for (const Node node : source.walk()) {
    if (node.is("string")) add_string(node);
  }
  if (code_.size() == begin) return;
  if (code_.back() != '\n') {
    code_ += '\n';
    places_.push_back({places_.back().end, places_.back().end});
  }
  hide_magics(begin);
}

void Notebook::add_string(Node string) {
  for (std::uint32_t at = string.range().begin + 1; at + 1 < string.range().end;) {
    char byte = text_[at];
    std::uint32_t size = 1;
    if (byte == '\\') {
      const char code = text_[at + 1];
      size = code == 'u' ? 6 : 2;
      // A rule never looks at a character beyond ASCII, so any letter can stand for it.
      const int point =
          code == 'u' ? std::stoi(std::string(text_.substr(at + 2, 4)), nullptr, 16) : code;
      byte = code == 'n'   ? '\n'
             : code == 't' ? '\t'
             : code == 'r' ? '\r'
             : point < 128 ? static_cast<char>(point)
                           : '_';
    }
    code_ += byte;
    places_.push_back({at, at + size});
    at += size;
  }
}

void Notebook::hide_magics(std::size_t cell_begin) {
  const std::string_view cell = std::string_view(code_).substr(cell_begin);
  const bool is_foreign = trim(cell).starts_with("%%") &&
                          !has_word(before_first(trim(cell), '\n'), {"time", "timeit", "capture"});
  bool continued = false;
  int open_brackets = 0;
  for (const std::string_view line : split(cell, '\n')) {
    const std::string_view code = trim(line);
    if (code.empty()) continue;
    char* start = code_.data() + (code.data() - code_.data());
    const std::size_t assigned = std::min(code.find("= !"), code.find("= %"));
    const bool is_magic =
        open_brackets <= 0 &&
        (code[0] == '!' || code[0] == '%' || code[0] == '?' ||
         (code.ends_with('?') && !contains(code, " ")) || code.starts_with("pip install"));

    if (is_foreign || continued) {
      *start = '#';
    } else if (code.starts_with("%time ")) {
      std::copy_n("0;   ", 5, start);
      continue;
    } else if (is_magic) {
      std::copy_n("0#", std::min<std::size_t>(code.size(), 2), start);
    } else if (assigned != std::string_view::npos && !contains(code.substr(0, assigned), "(")) {
      std::copy_n("0#", 2, start + assigned + 1);
    } else {
      for (const char c : before_first(code, '#')) {
        open_brackets += contains("([{", {&c, 1}) - contains(")]}", {&c, 1});
      }
      continue;
    }
    continued = code.ends_with('\\');
  }
}

void Notebook::move_into_file(Edits& edits, std::vector<Blocker>& findings) const {
  Edits moved;
  for (const syntax::Edit& edit : edits) moved = std::move(moved) + in_file(edit);
  edits = std::move(moved);

  const syntax::Lines code_lines(code_);
  const syntax::Lines file_lines(text_);
  for (Blocker& blocker : findings) {
    for (int* line : {&blocker.finding.location.line, &blocker.finding.location.end_line}) {
      *line = file_lines.line_of(in_file(code_lines.line(*line)).begin);
    }
  }
}

Range Notebook::in_file(Range range) const {
  const std::uint32_t begin = places_[std::min<std::size_t>(range.begin, places_.size() - 1)].begin;
  return {begin, range.size() > 0 ? places_[range.end - 1].end : begin};
}

syntax::Edits Notebook::in_file(const syntax::Edit& edit) const {
  const Range place = in_file(edit.range);

  // Jupyter gives each line a string of its own, and each string a line.
  const std::string_view line = after_last(text_.substr(0, place.begin), '\n');
  const std::string_view indent = line.substr(0, line.find_first_not_of(" \t"));
  const bool splits = line.substr(indent.size()).starts_with('"') &&
                      !contains(line, "\"source\"") && !indent.empty();
  const std::string_view line_end =
      contains(text_.substr(0, text_.find('\n') + 1), "\r") ? "\r\n" : "\n";
  std::string text;
  for (const char byte : edit.text) {
    text += escaped(byte);
    if (byte == '\n' && splits) text += concat({"\",", line_end, indent, "\""});
  }

  // What lies between two strings is JSON's, and stays.
  syntax::Edits edits = {{{place.begin, place.begin}, std::move(text), edit.order}};
  for (std::uint32_t at = edit.range.begin; at < edit.range.end; ++at) {
    if (places_[at].begin != edits.back().range.end) edits.push_back({places_[at]});
    edits.back().range.end = places_[at].end;
  }
  return edits;
}

}  // namespace npuport::scan
