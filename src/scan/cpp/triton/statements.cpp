#include "scan/cpp/triton/translator.h"

namespace npuport::scan::triton {

std::string Translator::new_mask(std::string_view code) {
  std::string name = unique("mask");
  write(concat({name, " = ", code}));
  return name;
}

void Translator::leave(std::size_t outermost) {
  // The running mask is the last to change.
  for (std::size_t i = outermost; i < masks_.size(); ++i)
    write(concat({masks_[i], " = ", masks_[i], " & ~", mask()}));
}

void Translator::statement_under(const std::string& mask) {
  masks_.push_back(mask);
  functions_.back().scopes.emplace_back();
  statement();
  functions_.back().scopes.pop_back();
  masks_.pop_back();
}

void Translator::branch() {
  at_.take("constexpr");
  at_.expect("(");
  const Value holds = condition(expression());
  at_.expect(")");
  const std::string taken = new_mask(concat({mask(), " & ", holds.code}));
  const std::size_t next_line = body_.size();
  const std::string other = new_mask(concat({mask(), " & ~", taken}));
  statement_under(taken);
  if (at_.take("else")) {
    statement_under(other);
  } else {
    body_.erase(body_.begin() + static_cast<std::ptrdiff_t>(next_line));
  }
}

void Translator::loop(bool is_for) {
  functions_.back().scopes.emplace_back();
  at_.expect("(");
  if (is_for) statement();
  const Cursor test = at_;
  at_.skip_to(is_for ? ";" : ")");
  at_.take(";");
  const Cursor step = at_;
  at_.skip_to(")");
  at_.next();
  const Cursor body = at_;

  const std::string running = new_mask(mask());
  masks_.push_back(running);
  const auto keep_those_that_go_on = [&] {
    at_ = test;
    if (at_.peek() == ";") return;
    write(concat({running, " = ", running, " & ", condition(expression()).code}));
    at_.expect(is_for ? ";" : ")");
  };
  keep_those_that_go_on();
  write(concat({"while tl.max(", running, ".to(tl.int32), 0) > 0:"}));
  ++indent_;
  functions_.back().loops.push_back(masks_.size());
  functions_.back().breakable.push_back(masks_.size() - 1);
  at_ = body;
  statement_under(new_mask(running));
  const Cursor end = at_;
  functions_.back().loops.pop_back();
  functions_.back().breakable.pop_back();
  at_ = step;
  if (at_.peek() != ")") expression();
  at_.expect(")");
  keep_those_that_go_on();
  --indent_;

  at_ = end;
  masks_.pop_back();
  functions_.back().scopes.pop_back();
}

void Translator::switch_statement() {
  const Value chooser = kept(read(primary()));
  at_.expect("{");
  const std::string waiting = new_mask(mask());
  masks_.push_back(new_mask(concat({waiting, " & ~", waiting})));
  functions_.back().breakable.push_back(masks_.size() - 1);
  functions_.back().scopes.emplace_back();
  for (bool had_default = false; !at_.take("}");) {
    if (had_default || !is_one_of(at_.peek(), {"case", "default"})) {
      statement();  // It takes no label, so `default` must be the last.
      continue;
    }
    had_default = at_.next() == "default";
    const std::string entering =
        had_default ? waiting
                    : concat({waiting, " & ", binary("==", chooser, read(operation(1))).code});
    at_.expect(":");
    write(concat({mask(), " = ", mask(), " | ", entering}));
    write(concat({waiting, " = ", waiting, " & ~", mask()}));
  }
  functions_.back().scopes.pop_back();
  functions_.back().breakable.pop_back();
  masks_.pop_back();
}

void Translator::return_statement() {
  if (at_.peek() != ";") {
    const Value value = expression();
    if (const std::optional<Value> result = functions_.back().result) assign(*result, value);
  }
  // Nothing follows the last statement of a function, but for the next turn of a loop around it.
  const bool is_last = at_.peek(1) == "}" && at_.peek(2).empty();
  if (!is_last || !functions_.back().loops.empty()) leave(functions_.back().mask);
}

void Translator::statement() {
  const Deeper deeper(*this);
  if (at_.take("{")) {
    functions_.back().scopes.emplace_back();
    while (!at_.take("}")) statement();
    functions_.back().scopes.pop_back();
    return;
  }
  if (at_.take("if")) return branch();
  if (is_one_of(at_.peek(), {"for", "while"})) return loop(at_.next() == "for");
  if (at_.take("switch")) return switch_statement();
  if (is_one_of(at_.peek(), {"do", "case", "default", "goto", "asm", "__asm__"}))
    throw Untranslatable{std::string(at_.peek())};

  if (at_.take("return")) {
    return_statement();
  } else if (is_one_of(at_.peek(), {"break", "continue"})) {
    const Function& function = functions_.back();
    const auto& around = at_.next() == "break" ? function.breakable : function.loops;
    if (around.empty()) at_.fail();
    leave(around.back());
  } else if (at_.peek() != ";" && !declaration()) {
    expression();
  }
  at_.expect(";");
}

}  // namespace npuport::scan::triton
