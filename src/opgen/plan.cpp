#include "opgen/plan.h"

#include <set>
#include <span>

#include "base/language.h"
#include "opgen/doc_checks.h"
#include "opgen/expression.h"
#include "opgen/machine.h"
#include "opgen/versions.h"

namespace npuport::opgen {
namespace {

/// The schema of a variant that changes none of its inputs, and returns their new values last.
Schema functional_schema(Schema schema, const Place& place) {
  if (std::ranges::none_of(schema.parameters, &Parameter::mutated)) {
    throw InputError(place, tr({"'functional' is for an operator that changes an input",
                                "'functional' 只适用于原地修改输入的算子"}));
  }
  schema.name = schema.name.ends_with('_') ? schema.name.substr(0, schema.name.size() - 1)
                                           : schema.name + "_functional";
  std::erase_if(schema.results, [](const Parameter& result) { return result.mutated(); });
  for (Parameter& parameter : schema.parameters) {
    if (!parameter.mutated()) continue;
    parameter.alias.clear();
    schema.results.push_back(
        {.type = std::string(name_of(parameter.kind)), .kind = parameter.kind});
  }
  return schema;
}

/// Throws InputError unless each field is named after an argument of one of the prototypes.
void require_arguments(const std::vector<Field>& fields, std::span<const Prototype> prototypes) {
  for (const Field& field : fields) {
    const auto has_it = [&](const Prototype& each) { return each.find(field.name) != nullptr; };
    if (std::ranges::any_of(prototypes, has_it)) continue;
    const auto arguments = [](const Prototype& each) {
      return each.name + ": " + joined(each.arguments, ", ", &Argument::name);
    };
    throw InputError(field.place,
                     tr({"'{0}' is not among the arguments of {1}", "'{0}' 不是 {1} 的参数"},
                        field.name, joined(prototypes, "; ", arguments)));
  }
}

/// Resolves one torch function against the prototypes.
class Planner {
 public:
  Planner(const Spec& spec, const Schema& schema, const std::vector<Prototype>& prototypes,
          const syntax::Grammar& python, std::vector<Question>& questions)
      : spec_(spec),
        prototypes_(prototypes),
        questions_(questions),
        parameters_(python, schema, spec.schema.place),
        context_(parameters_),
        function_{schema} {
    // Among several calls, an output may be one that passes between them.
    if (prototypes.size() == 1) require_arguments(spec.outputs, prototypes);
    require_arguments(spec.call, prototypes);
    for (const Let& let : spec.lets) add_let(let);
    for (const SpecCheck& check : spec.checks) function_.checks.push_back(translated(check));
    for (const Field& output : spec.outputs) add_output(output);
    for (std::size_t first = 0; first < prototypes.size();) {
      first += add_choice(first);
    }
    for (const Field& waiver : spec.unchecked) {
      if (waiver.text != "all" && !waived_.contains(waiver.text) && questions.empty()) {
        throw InputError(waiver.place, tr({"the API doc gives no check '{0}' to leave out",
                                           "接口文档中没有可以略去的校验 '{0}'"},
                                          waiver.text));
      }
    }
  }

  /// The function, which returns these expressions or, without any, what it wrote.
  Function finish(const std::vector<Field>& returns) {
    if (!questions_.empty()) return function_;
    const auto& results = function_.schema.results;
    const std::vector<Field> given = returns.empty() ? usual_returns() : returns;
    if (given.size() != results.size()) {
      const std::string problem =
          tr({"the schema has {0} results, and ", "schema 有 {0} 个返回值，而 "},
             std::to_string(results.size()));
      if (!returns.empty())
        throw InputError(returns[0].place, problem + tr({"'returns' {0}", "'returns' 有 {0} 个"},
                                                        std::to_string(given.size())));
      questions_.push_back(
          {"returns", "",
           problem + tr({"{0} writes {1}: what is returned?", "{0} 写出 {1}：应返回什么？"},
                        joined(prototypes_, tr({" or ", " 或 "}), &Prototype::name),
                        joined(given, ", ", &Field::text))});
      return function_;
    }
    for (std::size_t i = 0; i < given.size(); ++i) {
      const Value& value = function_.returns.emplace_back(usable(given[i], results[i].kind));
      const Parameter* same = find_named(function_.schema.parameters, value.variable);
      if (results[i].mutated() && (!same || same->alias != results[i].alias)) {
        throw InputError(given[i].place,
                         tr({"the result Tensor({0}) must be the parameter with that alias",
                             "返回值 Tensor({0}) 必须是带有同一别名标注的参数"},
                            results[i].alias));
      }
    }
    returned_ = given;
    return function_;
  }

  const std::vector<Field>& returned() const { return returned_; }

 private:
  Check translated(const SpecCheck& check) const {
    const Field& that = check.condition;
    return {"spec",
            "",
            context_.translate({"", that.text, that.place}, Kind::boolean),
            check.message.empty() ? "expected " + that.text : check.message,
            that.place,
            check.broken_by};
  }

  /// The choice that starts at this one of the spec's calls. Returns how many versions it has.
  std::size_t add_choice(std::size_t first) {
    Choice choice;
    for (std::size_t i = first; i < prototypes_.size() && (i == first || choice.back().when); ++i) {
      choice.push_back(planned(spec_.calls[i], prototypes_[i]));
    }
    if (Call& last = choice.back(); last.when) {
      const Field& when = spec_.calls[first + choice.size() - 1].when;
      last.checks.insert(last.checks.begin(),
                         {"spec", "", *last.when,
                          "no aclnn operator serves this call: " + last.prototype.name + " needs " +
                              joined(split(when.text, '\n'), " "),
                          when.place});
      last.when.reset();
    }
    for (Check& limit : take_common_limits(choice)) {
      const auto same = [&](const Check& other) { return other.message == limit.message; };
      if (std::ranges::none_of(function_.limits, same))
        function_.limits.push_back(std::move(limit));
    }
    for (std::size_t i = 0; i < choice.size() && questions_.empty(); ++i) {
      check_missing_parameters(choice, i, spec_.calls[first + i], function_, parameters_);
    }
    return function_.choices.emplace_back(std::move(choice)).size();
  }

  Call planned(const SpecCall& given, const Prototype& prototype) {
    require_arguments(given.call, {&prototype, 1});
    Call call{.prototype = prototype, .reference = given.reference};
    if (!given.when.text.empty()) {
      Context asking = context_;
      asking.knows_machine = true;
      asking.names.emplace("available", is_available(prototype.name));
      call.when = asking.translate(given.when, Kind::boolean);
    }
    for (const SpecCheck& check : given.checks) call.checks.push_back(translated(check));
    for (const Argument& argument : prototype.arguments) bind(argument, given, call);
    return call;
  }

  Value usable(const Field& field, std::optional<Kind> kind = {}) const {
    Value value = context_.translate(field, kind);
    if (value.retyped || value.kind == Kind::none) {
      throw InputError(field.place, tr({"'{0}' can only be an argument in 'call'",
                                        "'{0}' 只能用作 'call' 中的实参"},
                                       field.text));
    }
    return value;
  }

  void define(const std::string& name, const Value& value, const Place& place,
              std::vector<Step>& steps) {
    if (!is_identifier(name) || is_keyword(name) || context_.names.contains(name)) {
      throw InputError(place, tr({"'{0}' is taken, or cannot be a variable's name",
                                  "'{0}' 已被占用，或不能用作变量名"},
                                 name));
    }
    steps.push_back({name, value});
    context_.names[name] = {.kind = value.kind,
                            .cpp = name,
                            .python = name,
                            .variable = name,
                            .natural = value.natural};
  }

  void add_let(const Let& let) {
    const Field& field = let.expression;
    if (!let.type.empty() && (kind_named(let.type) == Kind::other || let.type == "None")) {
      throw InputError(field.place, tr({"'{0}' is not a type such as int, int[] or Tensor",
                                        "'{0}' 不是 int、int[] 或 Tensor 之类的类型"},
                                       let.type));
    }
    define(field.name,
           let.type.empty() ? usable(field) : Value{kind_named(let.type), let.cpp, let.python},
           field.place, function_.lets);
  }

  void add_output(const Field& field) {
    const Argument* argument = nullptr;
    for (const Prototype& prototype : prototypes_) {
      if (!argument) argument = prototype.find(field.name);
    }
    if (argument && !holds_tensors(argument->kind))
      throw InputError(field.place, tr({"'{0}' is not a tensor", "'{0}' 不是张量"}, field.name));
    std::string name = argument ? argument->name : field.name;
    if (context_.names.contains(name)) name += "_out";
    define(name, usable(field, argument ? argument->kind : Kind::tensor), field.place,
           function_.tensors);
    for (const Prototype& prototype : prototypes_) {
      if (const Argument* same = prototype.find(field.name))
        outputs_[{prototype.name, same->c_name}] = name;
    }
  }

  const Field* given_for(const Argument& argument, const SpecCall& given) const {
    for (const auto* fields : {&given.call, &spec_.call}) {
      if (const Field* field = find_named(*fields, argument.c_name)) return field;
      if (const Field* field = find_named(*fields, argument.name)) return field;
    }
    return nullptr;
  }

  /// The variable that goes by this argument's name. Empty if there is none.
  std::string namesake(const Argument& argument, const Prototype& prototype) const {
    if (const auto output = outputs_.find({prototype.name, argument.c_name});
        output != outputs_.end())
      return output->second;
    if (!argument.read) return "";
    for (const auto& [name, value] : context_.names) {
      if (name == argument.name || bare_name(name) == bare_name(argument.c_name)) return name;
    }
    // The first tensor has three usual names.
    const std::string& first = function_.schema.parameters.front().name;
    const auto usual = words_of("self input x");
    const bool both_first =
        argument.c_name == prototype.arguments[0].c_name && !prototype.find(first);
    return both_first && is_among(argument.name, usual) && is_among(first, usual) ? first : "";
  }

  void ask(const Argument& argument, const Call& call, const std::string& problem) {
    std::string about = argument.description.empty() ? "" : " (" + argument.description + ")";
    if (prototypes_.size() > 1)
      about = tr({" of {0}", "（属于 {0}）"}, call.prototype.name) + about;
    questions_.push_back({argument.read ? "call" : "outputs", argument.name,
                          argument.name + about + ": " + problem});
  }

  void bind(const Argument& argument, const SpecCall& entry, Call& call) {
    const Field* given = given_for(argument, entry);
    const Field field =
        given ? *given
              : Field{argument.name, namesake(argument, call.prototype), spec_.schema.place};
    if (field.text.empty()) {
      return ask(argument, call,
                 argument.read
                     ? tr({"no parameter has this name; what {0} is passed?",
                           "没有同名的参数；应传入什么 {0}？"},
                          argument.c_type)
                     : tr({"what are its shape and dtype?", "它的 shape 和 dtype 是什么？"}));
    }
    Value value = context_.translate(field);
    const bool nullable = argument.c_type.ends_with('*');
    const bool is_code = argument.kind == Kind::dtype && value.kind == Kind::integer;
    if (!(value.kind == Kind::none && nullable) && !is_code) {
      if (!given && !converts(value.kind, argument.kind)) {
        return ask(
            argument, call,
            tr({"the parameter is {0}; what {1} is passed?", "该参数是 {0}；应传入什么 {1}？"},
               name_of(value.kind), argument.c_type));
      }
      if (value.optional && !value.has_default && (!nullable || value.kind == Kind::text) &&
          !given) {
        return ask(argument, call,
                   tr({"what is passed for None? Write value_or({0}, VALUE)",
                       "为 None 时传入什么？请写成 value_or({0}, VALUE)"},
                      value.variable));
      }
      value = context_.translate(field, argument.kind);
    }

    const bool is_copy = copies_.contains(value.variable);
    if (const Parameter* parameter =
            find_named(function_.schema.parameters,
                       is_copy ? before_last(value.variable, '_') : value.variable)) {
      if (!value.retyped) add_limits(argument, *parameter, call);
      if (argument.written && !parameter->mutated() && !value.overwritten && !is_copy) {
        copy(*parameter, field.place);
        value = context_.translate(field, argument.kind);
      }
    }
    const bool is_output =
        outputs_.contains({call.prototype.name, argument.c_name}) || !argument.read;
    if ((argument.written || is_output) && is_identifier(value.variable) &&
        value.kind != Kind::none &&
        std::ranges::find(written_, value.variable, &Field::text) == written_.end()) {
      written_.push_back({"", value.variable, field.place});
    }
    call.passed.push_back({argument, value, is_output});
  }

  /// From here on the parameter's name stands for a copy, which aclnn may overwrite.
  void copy(const Parameter& parameter, const Place& place) {
    const std::string& name = parameter.name;
    const std::string clone = name + ".clone()" +
                              (parameter.optional && parameter.kind == Kind::tensor
                                   ? " if " + name + " is not None else None"
                                   : "");
    define(name + "_copy", usable({name, clone, place}), place, function_.tensors);
    context_.names[name] = context_.names[name + "_copy"];
    copies_.insert(name + "_copy");
  }

  void add_limits(const Argument& argument, const Parameter& parameter, Call& call) {
    for (Check& check : doc_checks(argument, parameter, parameters_, call.prototype.place.file)) {
      bool wanted = true;
      for (const Field& waiver : spec_.unchecked) {
        const bool names_it =
            waiver.text == parameter.name || waiver.text == parameter.name + "." + check.limit;
        if (names_it) waived_.insert(waiver.text);
        wanted &= !names_it && waiver.text != "all";
      }
      const auto same = [&](const Check& other) {
        return other.parameter == check.parameter && other.limit == check.limit;
      };
      if (wanted && std::ranges::none_of(call.checks, same))
        call.checks.push_back(std::move(check));
    }
  }

  /// The aliased parameters where the schema says so, and else the outputs, then the copies.
  std::vector<Field> usual_returns() const {
    const auto& parameters = function_.schema.parameters;
    std::vector<Field> fields = written_;
    std::erase_if(fields, [&](const Field& field) { return find_named(parameters, field.text); });
    std::ranges::stable_partition(
        fields, [](const Field& field) { return !field.text.ends_with("_copy"); });
    const auto& results = function_.schema.results;
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto same = std::ranges::find(parameters, results[i].alias, &Parameter::alias);
      if (!results[i].mutated() || same == parameters.end()) continue;
      fields.insert(fields.begin() + std::min(i, fields.size()),
                    {"", same->name, spec_.schema.place});
    }
    return fields;
  }

  const Spec& spec_;
  const std::vector<Prototype>& prototypes_;
  std::vector<Question>& questions_;
  const Context parameters_;  // As the function is entered.
  Context context_;
  Function function_;
  // From an aclnn operator and the C name of its argument to a variable.
  std::map<std::pair<std::string, std::string>, std::string> outputs_;
  std::vector<Field> written_, returned_;
  std::set<std::string> waived_, copies_;
};

}  // namespace

const Prototype& chosen_prototype(const SpecCall& call, const ApiDoc& api_doc) {
  const std::string names = joined(api_doc.prototypes, ", ", &Prototype::name);
  if (call.aclnn.text.empty()) {
    if (api_doc.prototypes.size() == 1) return api_doc.prototypes[0];
    throw InputError(call.api_doc.place, tr({"the API doc has {0}; choose one with 'aclnn'",
                                             "接口文档中有 {0}；请用 'aclnn' 选择其一"},
                                            names));
  }
  const Prototype* prototype = find_named(api_doc.prototypes, call.aclnn.text);
  if (!prototype)
    throw InputError(call.aclnn.place,
                     tr({"the API doc has {0}, and no {1}", "接口文档中只有 {0}，没有 {1}"}, names,
                        call.aclnn.text));
  return *prototype;
}

Plan make_plan(const Spec& spec, const Schema& schema, const std::vector<Prototype>& prototypes,
               const syntax::Grammar& python) {
  for (const Parameter& result : schema.results) {
    if (!holds_tensors(result.kind) || result.optional)
      throw InputError(spec.schema.place, tr({"a result must be a Tensor or a Tensor[]",
                                              "返回值必须是 Tensor 或 Tensor[]"}));
  }
  Plan plan;
  Planner planner(spec, schema, prototypes, python, plan.questions);
  plan.functions.push_back(planner.finish(spec.returns));
  if (!plan.questions.empty()) return plan;

  if (spec.functional) {
    const Schema variant = functional_schema(schema, spec.schema.place);
    std::vector<Field> returns;
    for (std::size_t i = 0; i < schema.results.size(); ++i) {
      if (!schema.results[i].mutated()) returns.push_back(planner.returned()[i]);
    }
    for (const Parameter& parameter : schema.parameters) {
      if (parameter.mutated()) returns.push_back({"", parameter.name, spec.schema.place});
    }
    plan.functions.push_back(
        Planner(spec, variant, prototypes, python, plan.questions).finish(returns));
  }
  if (!spec.public_wrapper.text.empty()) {
    if (!is_identifier(spec.public_wrapper.text) || spec.public_wrapper.text == schema.name ||
        schema.results.size() < 2) {
      throw InputError(spec.public_wrapper.place,
                       tr({"'front' is a second name, for an operator with several results",
                           "'front' 是第二个名称，只适用于有多个返回值的算子"}));
    }
    plan.public_wrapper =
        Schema{spec.public_wrapper.text, "", schema.parameters, {schema.results[0]}};
  }
  return plan;
}

}  // namespace npuport::opgen
