#include "opgen/versions.h"

#include <array>
#include <set>

#include "base/language.h"

namespace npuport::opgen {
namespace {

using NameSet = std::set<std::string, std::less<>>;

/// The names that a call's inputs depend on, through the `let`s too.
NameSet names_in(const Call& call, const std::vector<Step>& lets) {
  NameSet names;
  const auto add = [&](const Value& value) {
    for (const auto* code : {&value.python, &value.cpp}) {
      for (std::string_view word : words_of(*code)) {
        const bool is_member = word.data() != code->data() && contains(".:", {word.data() - 1, 1});
        if (is_member) continue;
        names.emplace(word);
        if (word.ends_with("_copy")) names.emplace(before_last(word, '_'));
      }
    }
  };
  for (const Passed& passed : call.passed) add(passed.value);
  for (auto let = lets.rbegin(); let != lets.rend(); ++let) {
    if (names.contains(let->name)) add(let->value);
  }
  return names;
}

bool speaks_of(const SpecCall& given, const std::string& name) {
  const auto mentions = [&](const SpecCheck& check) {
    return is_among(name, words_of(check.condition.text));
  };
  return std::ranges::any_of(given.checks, mentions) ||
         std::ranges::find(given.ignores, name, &Field::text) != given.ignores.end();
}

}  // namespace

std::vector<Check> take_common_limits(Choice& choice) {
  std::vector<Check> common;
  for (const Check& check : std::vector<Check>(choice.front().checks)) {
    const auto same = [&](const Check& other) {
      return !other.parameter.empty() && other.condition.cpp == check.condition.cpp;
    };
    const auto has_it = [&](const Call& call) { return std::ranges::any_of(call.checks, same); };
    if (!std::ranges::all_of(choice, has_it)) continue;
    common.push_back(check);
    for (Call& call : choice) std::erase_if(call.checks, same);
  }
  return common;
}

void check_missing_parameters(Choice& choice, std::size_t index, const SpecCall& given,
                              const Function& function, const Context& parameters) {
  for (const Field& ignored : given.ignores) {
    if (!find_named(function.schema.parameters, ignored.text))
      throw InputError(ignored.place,
                       tr({"'{0}' is no parameter", "'{0}' 不是参数"}, ignored.text));
  }
  Call& call = choice[index];
  const NameSet own = names_in(call, function.lets);
  NameSet any;
  for (const Call& version : choice) any.merge(names_in(version, function.lets));

  const Place& place = given.api_doc.place;
  for (const Parameter& parameter : function.schema.parameters) {
    const std::string& name = parameter.name;
    if (own.contains(name) || !any.contains(name)) continue;
    const auto usual = parameter.python_default();
    if (usual) call.defaults.push_back({name, {.python = *usual}});
    if (speaks_of(given, name)) continue;
    const bool comparable =
        is_among(parameter.kind, std::array{Kind::boolean, Kind::integer, Kind::real, Kind::text});
    const bool absent = parameter.optional && usual.value_or("None") == "None";
    if (!absent && !(usual && comparable)) {
      throw InputError(
          place,
          tr({"{0} does not get '{1}'; say in its 'checks' what it must be, or list it in "
              "'ignores'",
              "{0} 不接收 '{1}'；请在它的 'checks' 中写明该参数的取值，或将其列入 'ignores'"},
             call.prototype.name, name));
    }
    const std::string condition = absent ? name + " is None" : name + " == " + *usual;
    call.checks.push_back({"spec", "",
                           parameters.translate({name, condition, place}, Kind::boolean),
                           call.prototype.name + " lacks " + name + ", which must be " +
                               (absent ? "None" : *usual) + " here",
                           place});
  }
}

}  // namespace npuport::opgen
