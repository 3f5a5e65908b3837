#include "opgen/plan.h"

#include <set>

#include "opgen/doc_checks.h"
#include "opgen/expression.h"

namespace npuport::opgen {
namespace {

/// The schema of a variant that changes none of its inputs, and returns their new values last.
Schema functional_schema(Schema schema, const Place& place) {
  if (std::ranges::none_of(schema.parameters, &Parameter::mutated)) {
    throw InputError(place, "'functional' is for an operator that changes an input");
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

/// Resolves one torch function against the prototype.
class Planner {
 public:
  Planner(const Spec& spec, const Schema& schema, const Prototype& prototype,
          const syntax::Grammar& python, std::vector<Question>& questions)
      : spec_(spec),
        prototype_(prototype),
        questions_(questions),
        context_(python, schema, spec.schema.place),
        function_{schema} {
    for (const auto* fields : {&spec.outputs, &spec.call}) {
      for (const Field& field : *fields) {
        if (prototype.find(field.name)) continue;
        throw InputError(field.place, "'" + field.name + "' is not among the arguments of " +
                                          prototype.name + ": " +
                                          joined(prototype.arguments, ", ", &Argument::name));
      }
    }
    for (const Let& let : spec.lets) add_let(let);
    for (const SpecCheck& check : spec.checks) {
      const Field& that = check.condition;
      function_.checks.push_back({"spec", "",
                                  context_.translate({"", that.text, that.place}, Kind::boolean),
                                  check.message.empty() ? "expected " + that.text : check.message,
                                  that.place, check.broken_by});
    }
    for (const Field& output : spec.outputs) add_output(output);
    for (const Argument& argument : prototype.arguments) bind(argument);
    for (const Field& waiver : spec.unchecked) {
      if (waiver.text != "all" && !waived_.contains(waiver.text) && questions.empty()) {
        throw InputError(waiver.place,
                         "the API doc gives no check '" + waiver.text + "' to leave out");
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
          "the schema has " + std::to_string(results.size()) + " results, and ";
      if (!returns.empty())
        throw InputError(returns[0].place, problem + "'returns' " + std::to_string(given.size()));
      questions_.push_back({"returns", "",
                            problem + prototype_.name + " writes " +
                                joined(given, ", ", &Field::text) + ": what is returned?"});
      return function_;
    }
    for (std::size_t i = 0; i < given.size(); ++i) {
      const Value& value = function_.returns.emplace_back(usable(given[i], results[i].kind));
      const Parameter* same = find_named(function_.schema.parameters, value.variable);
      if (results[i].mutated() && (!same || same->alias != results[i].alias)) {
        throw InputError(given[i].place, "the result Tensor(" + results[i].alias +
                                             ") must be the parameter with that alias");
      }
    }
    returned_ = given;
    return function_;
  }

  const std::vector<Field>& returned() const { return returned_; }

 private:
  Value usable(const Field& field, std::optional<Kind> kind = {}) const {
    Value value = context_.translate(field, kind);
    if (value.retyped || value.kind == Kind::none) {
      throw InputError(field.place, "'" + field.text + "' can only be an argument in 'call'");
    }
    return value;
  }

  void define(const std::string& name, const Value& value, const Place& place,
              std::vector<Step>& steps) {
    if (!is_identifier(name) || is_keyword(name) || context_.names.contains(name)) {
      throw InputError(place, "'" + name + "' is taken, or cannot be a variable's name");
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
      throw InputError(field.place,
                       "'" + let.type + "' is not a type such as int, int[] or Tensor");
    }
    define(field.name,
           let.type.empty() ? usable(field) : Value{kind_named(let.type), let.cpp, let.python},
           field.place, function_.lets);
  }

  void add_output(const Field& field) {
    const Argument& argument = *prototype_.find(field.name);
    if (!holds_tensors(argument.kind))
      throw InputError(field.place, "'" + field.name + "' is not a tensor");
    std::string name = argument.name;
    if (context_.names.contains(name)) name += "_out";
    define(name, usable(field, argument.kind), field.place, function_.tensors);
    outputs_[argument.c_name] = name;
  }

  const Field* given_for(const Argument& argument) const {
    const Field* field = find_named(spec_.call, argument.c_name);
    return field ? field : find_named(spec_.call, argument.name);
  }

  /// The variable that goes by this argument's name. Empty if there is none.
  std::string namesake(const Argument& argument) const {
    if (outputs_.contains(argument.c_name)) return outputs_.at(argument.c_name);
    if (!argument.read) return "";
    for (const auto& [name, value] : context_.names) {
      if (name == argument.name || bare_name(name) == bare_name(argument.c_name)) return name;
    }
    // The first tensor has three usual names.
    const std::string& first = function_.schema.parameters.front().name;
    const auto usual = words_of("self input x");
    const bool both_first = &argument == prototype_.arguments.data() && !prototype_.find(first);
    return both_first && is_among(argument.name, usual) && is_among(first, usual) ? first : "";
  }

  void ask(const Argument& argument, const std::string& problem) {
    const std::string about = argument.description.empty() ? "" : " (" + argument.description + ")";
    questions_.push_back({argument.read ? "call" : "outputs", argument.name,
                          argument.name + about + ": " + problem});
  }

  void bind(const Argument& argument) {
    const Field* given = given_for(argument);
    const Field field =
        given ? *given : Field{argument.name, namesake(argument), spec_.schema.place};
    if (field.text.empty()) {
      return ask(argument, argument.read ? "no parameter has this name; what " + argument.c_type +
                                               " is passed?"
                                         : "what are its shape and dtype?");
    }
    Value value = context_.translate(field);
    const bool nullable = argument.c_type.ends_with('*');
    const bool is_code = argument.kind == Kind::dtype && value.kind == Kind::integer;
    if (!(value.kind == Kind::none && nullable) && !is_code) {
      if (!given && !converts(value.kind, argument.kind)) {
        return ask(argument, "the parameter is " + std::string(name_of(value.kind)) + "; what " +
                                 argument.c_type + " is passed?");
      }
      if (value.optional && !value.has_default && (!nullable || value.kind == Kind::text) &&
          !given) {
        return ask(argument,
                   "what is passed for None? Write value_or(" + value.variable + ", VALUE)");
      }
      value = context_.translate(field, argument.kind);
    }

    if (const Parameter* parameter = find_named(function_.schema.parameters, value.variable)) {
      if (!value.retyped) add_limits(argument, *parameter);
      if (argument.written && !parameter->mutated() && !value.overwritten) {
        copy(*parameter, field.place);
        value = context_.translate(field, argument.kind);
      }
    }
    const bool is_output = outputs_.contains(argument.c_name) || !argument.read;
    if ((argument.written || is_output) && is_identifier(value.variable) &&
        value.kind != Kind::none) {
      written_.push_back({"", value.variable, field.place});
    }
    function_.call.push_back({argument, value, is_output});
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
  }

  void add_limits(const Argument& argument, const Parameter& parameter) {
    for (Check& check : doc_checks(argument, parameter, context_, prototype_.place.file)) {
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
      if (wanted && std::ranges::none_of(function_.limits, same))
        function_.limits.push_back(std::move(check));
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
  const Prototype& prototype_;
  std::vector<Question>& questions_;
  Context context_;
  Function function_;
  std::map<std::string, std::string> outputs_;  // From an argument's C name to its variable.
  std::vector<Field> written_, returned_;
  std::set<std::string> waived_;
};

}  // namespace

const Prototype& chosen_prototype(const Spec& spec, const ApiDoc& api_doc) {
  const std::string names = joined(api_doc.prototypes, ", ", &Prototype::name);
  if (spec.aclnn.text.empty()) {
    if (api_doc.prototypes.size() == 1) return api_doc.prototypes[0];
    throw InputError({spec.file}, "the API doc has " + names + "; choose one with 'aclnn'");
  }
  const Prototype* prototype = find_named(api_doc.prototypes, spec.aclnn.text);
  if (!prototype)
    throw InputError(spec.aclnn.place, "the API doc has " + names + ", and no " + spec.aclnn.text);
  return *prototype;
}

Plan make_plan(const Spec& spec, const Schema& schema, const Prototype& prototype,
               const syntax::Grammar& python) {
  for (const Parameter& result : schema.results) {
    if (!holds_tensors(result.kind) || result.optional)
      throw InputError(spec.schema.place, "a result must be a Tensor or a Tensor[]");
  }
  Plan plan{prototype};
  Planner planner(spec, schema, prototype, python, plan.questions);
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
        Planner(spec, variant, prototype, python, plan.questions).finish(returns));
  }
  if (!spec.public_wrapper.text.empty()) {
    if (!is_identifier(spec.public_wrapper.text) || spec.public_wrapper.text == schema.name ||
        schema.results.size() < 2) {
      throw InputError(spec.public_wrapper.place,
                       "'front' is a second name, for an operator with several results");
    }
    plan.public_wrapper =
        Schema{spec.public_wrapper.text, "", schema.parameters, {schema.results[0]}};
  }
  return plan;
}

}  // namespace npuport::opgen
