#include "chips/expression.h"

#include <algorithm>
#include <cctype>
#include <compare>
#include <sstream>
#include <stdexcept>

#include "base/prose.h"
#include "base/text.h"
#include "chips/dtype.h"

namespace npuport::chips {
namespace {

/// A truth value is a number, and a shape is its text.
using Term = std::optional<std::variant<std::int64_t, double, std::string>>;

std::optional<std::int64_t> number_of(const Term& term) {
  const auto* number = term ? std::get_if<std::int64_t>(&*term) : nullptr;
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

Term truth(bool holds) { return std::int64_t{holds ? 1 : 0}; }

/// An integer and a real number compare by value.
std::partial_ordering order(const Term::value_type& left, const Term::value_type& right) {
  const auto *whole = std::get_if<std::int64_t>(&left), *other = std::get_if<std::int64_t>(&right);
  if (whole != nullptr && std::holds_alternative<double>(right)) {
    return static_cast<double>(*whole) <=> std::get<double>(right);
  }
  if (other != nullptr && std::holds_alternative<double>(left)) {
    return std::get<double>(left) <=> static_cast<double>(*other);
  }
  return left <=> right;
}

std::string text_of(const Term::value_type& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  return (std::ostringstream() << std::get<double>(value)).str();
}

/// As torch.can_cast: a dtype may not go to a lower category.
Term can_cast(const Term& from, const Term& to) {
  const Dtype* source = from ? Dtype::find(text_of(*from)) : nullptr;
  const Dtype* target = to ? Dtype::find(text_of(*to)) : nullptr;
  if (source == nullptr || target == nullptr) return std::nullopt;
  return truth(source->category <= target->category);
}

/// Both lists hold the running totals of sequences' lengths. Empty sequences do not count.
Term excess(const ArgumentValue& first, const ArgumentValue& second) {
  const auto* ends = std::get_if<std::span<const std::int64_t>>(&first);
  const auto* other_ends = std::get_if<std::span<const std::int64_t>>(&second);
  if (ends == nullptr || other_ends == nullptr) return std::nullopt;
  std::optional<std::int64_t> most;
  std::int64_t start = 0, other_start = 0;
  for (std::size_t i = 0; i < std::min(ends->size(), other_ends->size()); ++i) {
    const std::int64_t end = (*ends)[i], other_end = (*other_ends)[i];
    if (end > start && other_end > other_start) {
      most = std::max(most.value_or(INT64_MIN), (end - start) - (other_end - other_start));
    }
    start = std::max(start, end);
    other_start = std::max(other_start, other_end);
  }
  return most ? Term(*most) : std::nullopt;
}

/// Whether the first tensor can be expanded to the shape of the second.
Term expands_to(const ArgumentValue& first, const ArgumentValue& second) {
  const auto *from = std::get_if<TensorValue>(&first), *to = std::get_if<TensorValue>(&second);
  if (from == nullptr || to == nullptr) return std::nullopt;
  const auto fits = [](std::int64_t size, std::int64_t wanted) {
    return size == 1 || size == wanted;
  };
  return truth(from->sizes.size() <= to->sizes.size() &&
               std::ranges::equal(from->sizes, to->sizes.last(from->sizes.size()), fits));
}

bool is_contiguous(const TensorValue& tensor) {
  std::int64_t step = 1;
  for (std::size_t axis = tensor.strides.size(); axis-- > 0;) {
    if (tensor.sizes[axis] != 1 && tensor.strides[axis] != step) return false;
    step *= tensor.sizes[axis];
  }
  return true;
}

Term element_of(std::span<const std::int64_t> list, std::optional<std::int64_t> index) {
  if (!index || *index < -std::ssize(list) || *index >= std::ssize(list)) return std::nullopt;
  return list[*index < 0 ? *index + std::ssize(list) : *index];
}

/// Computes while it parses. Each method reads one level of precedence.
class Evaluator {
 public:
  Evaluator(std::string_view text, const ArgumentLookup& arguments)
      : text_(text), rest_(text), arguments_(arguments) {}

  Evaluation run() && {
    const auto value = number_of(either());
    if (!rest_.empty()) fail();
    if (value) result_.holds = *value != 0;
    return std::move(result_);
  }

 private:
  // NOLINTBEGIN(misc-no-recursion): the depth is that of the brackets in our own table.
  Term either() {
    Term left = both();
    while (take(" or ")) left = settled(left, both(), true);
    return left;
  }

  Term both() {
    Term left = comparison();
    while (take(" and ")) left = settled(left, comparison(), false);
    return left;
  }

  Term comparison() {
    Term left = sum();
    if (take(" in (")) return is_among(left, true);
    if (take(" not in (")) return is_among(left, false);
    for (const std::string_view sign : {" == ", " != ", " <= ", " >= ", " < ", " > "}) {
      if (!take(sign)) continue;
      const Term right = sum();
      if (!left || !right) return std::nullopt;
      const std::partial_ordering found = order(*left, *right);
      if (found == std::partial_ordering::unordered) return std::nullopt;
      if (sign == " != ") return truth(std::is_neq(found));
      if (std::is_eq(found)) return truth(contains(sign, "="));
      return truth(contains(sign, std::is_lt(found) ? "<" : ">"));
    }
    return left;
  }

  Term is_among(const Term& left, bool wanted) {
    bool found = false;
    do found |= sum() == left;
    while (take(", "));
    expect(")");
    return left ? truth(found == wanted) : std::nullopt;
  }

  Term sum() {
    Term left = product();
    while (take(" + ")) left = computed(left, '+', product());
    return left;
  }

  Term product() {
    for (Term left = operand();;) {
      if (take(" * ")) {
        left = computed(left, '*', operand());
      } else if (take(" // ")) {
        left = computed(left, '/', operand());
      } else if (take(" % ")) {
        left = computed(left, '%', operand());
      } else {
        return left;
      }
    }
  }

  Term operand() {
    if (take("(")) {
      Term inner = either();
      expect(")");
      return inner;
    }
    if (take("'")) {
      std::string text(word());
      expect("'");
      return text;
    }
    if (take("-")) return computed(std::int64_t{-1}, '*', operand());
    const std::string_view start = rest_;
    const std::string_view name = word();
    if (std::isdigit(static_cast<unsigned char>(name.front())) != 0) {
      return std::int64_t{std::stoll(std::string(name))};
    }
    if (name == "can_cast") {
      expect("(");
      const Term from = sum();
      expect(", ");
      const Term to = sum();
      expect(")");
      return can_cast(from, to);
    }
    if (name == "expands_to") {
      expect("(");
      const ArgumentValue from = shown_tensor();
      expect(", ");
      const ArgumentValue to = shown_tensor();
      expect(")");
      return expands_to(from, to);
    }
    Term value = take("(") ? of_list(name) : part_of(arguments_(name));
    if (value) result_.read[start.substr(0, start.size() - rest_.size())] = text_of(*value);
    return value;
  }

  /// An argument, which a finding shows by its shape.
  ArgumentValue shown_tensor() {
    const std::string_view name = word();
    const ArgumentValue argument = arguments_(name);
    if (const auto* tensor = std::get_if<TensorValue>(&argument)) {
      result_.read[name] = shape_text(tensor->sizes);
    }
    return argument;
  }

  Term of_list(std::string_view function) {
    if (!is_one_of(function, {"len", "min", "max", "excess"})) fail();
    const ArgumentValue argument = arguments_(word());
    if (function == "excess") {
      expect(", ");
      const ArgumentValue other = arguments_(word());
      expect(")");
      return excess(argument, other);
    }
    expect(")");
    if (const auto* first = std::get_if<TensorValue>(&argument)) {
      return function == "len" ? Term(first->list_length) : std::nullopt;
    }
    const auto* list = std::get_if<std::span<const std::int64_t>>(&argument);
    if (list == nullptr) return std::nullopt;
    if (function == "len") return std::ssize(*list);
    if (list->empty()) return std::nullopt;
    return function == "min" ? std::ranges::min(*list) : std::ranges::max(*list);
  }

  Term part_of(const ArgumentValue& argument) {
    if (take(" is None")) return truth(std::holds_alternative<std::monostate>(argument));
    if (take(" is not None")) return truth(!std::holds_alternative<std::monostate>(argument));
    if (take(".")) {
      const auto* tensor = std::get_if<TensorValue>(&argument);
      const Term part = tensor_part(tensor != nullptr ? *tensor : TensorValue());
      return tensor != nullptr ? part : std::nullopt;
    }
    if (take("[")) {
      const auto* list = std::get_if<std::span<const std::int64_t>>(&argument);
      return indexed(list != nullptr ? *list : std::span<const std::int64_t>());
    }
    if (const auto* number = std::get_if<std::int64_t>(&argument)) return *number;
    if (const auto* real = std::get_if<double>(&argument)) return *real;
    if (const auto* text = std::get_if<std::string_view>(&argument)) return std::string(*text);
    return std::nullopt;
  }

  Term tensor_part(const TensorValue& tensor) {
    if (take("dtype")) return std::string(tensor.dtype);
    if (take("format")) return tensor.format;
    if (take("is_contiguous()")) return truth(is_contiguous(tensor));
    if (take("ndim")) return std::ssize(tensor.sizes);
    if (take("stride[")) return indexed(tensor.strides);
    if (take("shape[")) return indexed(tensor.sizes);
    if (take("shape")) return shape_text(tensor.sizes);
    expect("size");
    Term count = std::int64_t{1};
    for (const std::int64_t size : tensor.sizes) count = computed(count, '*', size);
    return count;
  }

  Term indexed(std::span<const std::int64_t> list) {
    const auto index = number_of(sum());
    expect("]");
    return element_of(list, index);
  }
  // NOLINTEND(misc-no-recursion)

  /// `decisive` on either side settles the result, even if the other side is unknown.
  static Term settled(const Term& left, const Term& right, bool decisive) {
    if (left == truth(decisive) || right == truth(decisive)) return truth(decisive);
    return left && right ? truth(!decisive) : std::nullopt;
  }

  static Term computed(const Term& left, char sign, const Term& right) {
    const auto a = number_of(left), b = number_of(right);
    const auto* real = left ? std::get_if<double>(&*left) : nullptr;
    if (real != nullptr && b && sign == '*') return *real * static_cast<double>(*b);
    if (!a || !b) return std::nullopt;
    if (sign == '/' || sign == '%') {
      if (*b <= 0) return std::nullopt;
      return sign == '/' ? *a / *b : *a % *b;
    }
    std::int64_t result = 0;
    const bool overflows = sign == '+' ? __builtin_add_overflow(*a, *b, &result)
                                       : __builtin_mul_overflow(*a, *b, &result);
    return overflows ? Term() : result;
  }

  std::string_view word() {
    const auto* end = std::ranges::find_if(
        rest_, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; });
    const std::string_view found(rest_.begin(), end);
    if (found.empty()) fail();
    rest_.remove_prefix(found.size());
    return found;
  }

  bool take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail();
  }

  [[noreturn]] void fail() const {
    throw std::invalid_argument(concat({"cannot read '", rest_, "' in '", text_, "'"}));
  }

  std::string_view text_;
  std::string_view rest_;
  const ArgumentLookup& arguments_;
  Evaluation result_;
};

}  // namespace

Evaluation evaluate(std::string_view text, const ArgumentLookup& arguments) {
  return Evaluator(text, arguments).run();
}

}  // namespace npuport::chips
