// What IPython takes a cell's lines for (IPython/core/inputtransformer2.py and prefilter.py).

#include <algorithm>

#include "base/text.h"
#include "scan/python/notebook.h"

namespace npuport::scan {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

std::string_view first_word(std::string_view line) {
  return line.substr(0, line.find_first_of(" \t\r\n"));
}

std::string_view after_word(std::string_view line) {
  return trim(line.substr(first_word(line).size()));
}

/// Whether the magic runs the Python that follows it, in the notebook's own namespace.
bool runs_python(std::string_view magic) {
  return is_one_of(magic, {"time", "timeit", "prun", "lprun", "mprun", "memit", "debug"});
}

std::string_view without_options(std::string_view arguments) {
  while (arguments.starts_with('-')) {
    const bool has_value =
        is_one_of(first_word(arguments), {"-n", "-r", "-p", "-l", "-s", "-T", "-D", "-f", "-v"});
    arguments = after_word(has_value ? after_word(arguments) : arguments);
  }
  return arguments;
}

/// Where the Python statement at `at` ends: past the first line end outside strings and brackets.
std::size_t statement_end(std::string_view text, std::size_t at) {
  std::string_view quote;
  for (int depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') {
      at += text.substr(at + 1).starts_with("\r\n") ? 2 : 1;
    } else if (c == '\n' && quote.size() < 3) {
      if (depth <= 0) return at + 1;
      quote = {};
    } else if (!quote.empty()) {
      if (!text.substr(at).starts_with(quote)) continue;
      at += quote.size() - 1;
      quote = {};
    } else if (c == '"' || c == '\'') {
      quote = text.substr(at, text.substr(at).starts_with(std::string(3, c)) ? 3 : 1);
      at += quote.size() - 1;
    } else if (c == '#') {
      at = text.find('\n', at) - 1;  // A cell ends with a line end.
    } else {
      depth += contains("([{", {&c, 1}) - contains(")]}", {&c, 1});
    }
  }
  return text.size();
}

/// Where the command at `at` ends: past the first line end that has no backslash before it.
std::size_t command_end(std::string_view text, std::size_t at) {
  for (bool goes_on = true; goes_on && at < text.size();) {
    const std::size_t end = text.find('\n', at) + 1;
    goes_on = trim(text.substr(at, end - at)).ends_with('\\');
    at = end;
  }
  return at;
}

/// A magic without its %. `cd /data` might be a division, but for its being alone in its cell.
bool is_automagic(std::string_view line, bool is_alone) {
  if (!is_one_of(first_word(line),
                 {"cat", "cd",  "conda",  "cp",    "env",   "load_ext",   "ls",
                  "mv",  "pip", "mamba",  "mkdir", "rmdir", "matplotlib", "rm",
                  "run", "uv",  "timeit", "time",  "pylab", "set_env",    "reload_ext"}))
    return false;
  const std::string_view rest = after_word(line);
  if (rest.empty() || is_one_of(first_word(rest), {"if", "in", "is", "not", "and", "or"}))
    return false;
  return is_word_character(rest[0]) ||
         (is_alone && contains("/.~-\"'$", rest.substr(0, 1)) && !first_word(rest).ends_with('='));
}

/// The part of a line that is IPython's: all of it, the right side of an assignment, or nothing.
std::string_view command_in(std::string_view line, bool is_alone) {
  const auto is_in_target = [](char c) {
    return is_word_character(c) || contains(" \t,.*[]", {&c, 1});
  };
  if (line.empty() || contains("!%?", line.substr(0, 1)) || is_automagic(line, is_alone))
    return line;
  if (line.ends_with('?') && !contains(line, " ") && !contains(line, "#")) return line;
  const std::size_t sign = line.find('=');
  if (sign == nowhere || !std::ranges::all_of(line.substr(0, sign), is_in_target)) return {};
  const std::string_view value = trim(line.substr(sign + 1));
  return value.starts_with('!') || value.starts_with('%') ? value : std::string_view();
}

class CellReader {
 public:
  CellReader(Notebook& notebook, Excerpt cell)
      : notebook_(notebook),
        cell_(std::move(cell)),
        python_(cell_),
        shell_{Language::shell, cell_.path} {}

  void read() {
    const std::string_view text = cell_.code;
    std::size_t at = 0;
    while (trim(text.substr(at)).starts_with("%%")) {
      const std::size_t begin = text.find('%', at);
      at = text.find('\n', begin) + 1;
      if (!read_cell_magic(trim(text.substr(begin + 2, at - begin - 2)), text.substr(at))) return;
      // As a comment, it never has the port's imports put above it.
      python_.code[begin] = '#';
    }
    const bool is_alone = !contains(trim(text), "\n");
    while (at < text.size()) {
      const std::string_view line = trim(text.substr(at, text.find('\n', at) - at));
      const std::string_view command = command_in(line, is_alone);
      const std::size_t end = command.empty() ? statement_end(text, at) : command_end(text, at);
      if (!command.empty()) read_command(text.substr(at, end - at), command, command == line);
      at = end;
    }
    notebook_.python.append(python_, python_.code);
    if (!shell_.code.empty()) notebook_.others.push_back(std::move(shell_));
  }

 private:
  /// Returns whether the body is the notebook's own Python.
  bool read_cell_magic(std::string_view line, std::string_view body) {
    std::string_view magic = first_word(line);
    const std::string_view arguments = without_options(after_word(line));
    if (runs_python(magic) || magic == "capture") {
      skip(concat({"%%", magic}), arguments);
      return true;
    }
    Excerpt other{Language::other, cell_.path};
    if (magic == "script") magic = after_last(first_word(arguments), '/');
    if (is_one_of(magic, {"writefile", "file"})) {
      std::string_view name = unquote(arguments);
      other.language = language_of(Source{name, body});
      if (name.starts_with("./")) name.remove_prefix(2);
      // Colab and Kaggle give the notebook's own folder as an absolute path.
      if (name.starts_with('/') || contains(name, "..")) name = after_last(name, '/');
      other.path = join_path(folder_of(cell_.path), name);
    } else if (is_one_of(magic, {"bash", "sh", "shell", "sx", "system", "!"})) {
      other.language = Language::shell;
    } else if (is_one_of(magic, {"python", "python3"})) {
      other.language = Language::python;
    } else if (is_one_of(magic, {"html", "HTML", "markdown", "latex", "svg", "js", "javascript",
                                 "false", "true", "echo"})) {
      return false;
    }
    const Language language = other.language;
    if (language == Language::other || language == Language::notebook ||
        language == Language::cuda || language == Language::cpp) {
      skip(concat({"%%", line}), cell_.code);
    } else if (!body.empty()) {
      other.append(cell_, body);
      notebook_.others.push_back(std::move(other));
    }
    return false;
  }

  /// `lines` are whole, and hold `command` in the first.
  void read_command(std::string_view lines, std::string_view command, bool is_statement) {
    const std::size_t begin = offset_of(command);
    const std::string_view bare = command.substr(command.starts_with('%') ? 1 : 0);
    const std::string_view magic = first_word(bare);
    const std::string_view code = without_options(after_word(bare));
    if (runs_python(magic) && !code.empty() && !contains("!%", code.substr(0, 1)) &&
        !is_one_of(first_word(code), {"for", "while", "if", "with"})) {
      std::fill_n(python_.code.begin() + begin, offset_of(code) - begin, ' ');
      if (is_statement) python_.code.replace(begin, 2, "0;");
      return;
    }

    const std::string_view whole = lines.substr(begin - offset_of(lines));
    if (is_one_of(first_word(command), {"%env", "%set_env"}) && is_statement) {
      shell_.append(cell_, lines);
    } else if (command.starts_with('!')) {
      shell_.append(cell_, whole.substr(command.starts_with("!!") ? 2 : 1));
    } else if (is_one_of(magic, {"pip", "uv", "conda", "mamba", "run"})) {
      shell_.append(cell_, whole.substr(command.size() - bare.size()));
    } else if (is_one_of(magic, {"sx", "system"})) {
      shell_.append(cell_, whole.substr(command.size() - bare.size() + magic.size()));
    } else if (runs_python(magic) || is_one_of(magic, {"env", "set_env"})) {
      skip(concat({"%", magic}), whole);
    }
    for (const std::string_view line : split(whole, '\n')) {
      if (!trim(line).empty()) python_.code[offset_of(trim(line))] = '#';
    }
    python_.code.replace(begin, std::min<std::size_t>(command.size(), 2), "0#",
                         std::min<std::size_t>(command.size(), 2));
  }

  void skip(const std::string& magic, std::string_view code) {
    const bool matters = has_word(code, {"cuda", "nccl"}) || contains(code, "__global__");
    if (matters)
      notebook_.gap = concat({"the code under ", magic, " names CUDA, and is not scanned"});
  }

  std::size_t offset_of(std::string_view piece) const { return piece.data() - cell_.code.data(); }

  Notebook& notebook_;
  const Excerpt cell_;
  Excerpt python_;  // The cell, with what is not Python overwritten.
  Excerpt shell_;
};

}  // namespace

void add_cell(Notebook& notebook, Excerpt cell) { CellReader(notebook, std::move(cell)).read(); }

}  // namespace npuport::scan
