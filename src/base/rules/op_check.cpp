// Where the descriptions of one operator disagree: the rules of `npuport op check`.
#include "base/rules/rules.h"

namespace npuport {
namespace {

constexpr Text kParameterCount{
    "{operator}: the schema has {expected} parameters, and this has {found}",
    "{operator}：schema 有 {expected} 个参数，此处有 {found} 个"};
constexpr Text kParameterName{
    "{operator}: parameter {position} is '{expected}' in the schema, and '{found}' here",
    "{operator}：第 {position} 个参数在 schema 中是 '{expected}'，此处是 '{found}'"};

}  // namespace

std::vector<RuleInfo> op_check_rules() {
  return {
      {.name = "kernel-missing",
       .title = {"Schema with no kernel", "没有实现的 schema"},
       .problem = {"The schema is registered for op_api or acl_op, and no C++ function implements "
                   "it there.",
                   "schema 登记在 op_api 或 acl_op 下，却没有对应的 C++ 函数。"},
       .message = {"{operator}: no C++ file defines it in the namespace {namespace}",
                   "{operator}：没有 C++ 文件在命名空间 {namespace} 中定义它"},
       .steps = {"Define the function in that namespace, or take the namespace out of the schema's "
                 "entry.",
                 "在该命名空间中定义此函数，或从 schema 的条目中去掉该命名空间。"}},
      {.name = "kernel-count",
       .title = {"Kernel with another number of parameters", "参数个数不符的 C++ 实现"},
       .problem = {"The C++ function has more or fewer parameters than the schema, so the "
                   "generated call does not link.",
                   "C++ 函数的参数个数与 schema 不同，生成的调用无法链接。"},
       .message = kParameterCount,
       .steps = {"Give the function one parameter for each of the schema's.",
                 "让函数的参数与 schema 一一对应。"}},
      {.name = "kernel-name",
       .title = {"Kernel parameter with another name", "名称不符的 C++ 参数"},
       .problem = {"A parameter of the C++ function is not named as in the schema.",
                   "C++ 函数的参数名与 schema 不同。"},
       .message = kParameterName,
       .steps = {"See that it means the same, and name it as the schema does.",
                 "确认两者含义相同，再改用 schema 中的名称。"}},
      {.name = "kernel-order",
       .title = {"Kernel parameters in another order", "顺序不符的 C++ 参数"},
       .problem = {"The C++ function has the schema's parameters in another order. If their types "
                   "agree, it compiles and gets them swapped.",
                   "C++ 函数的参数顺序与 schema 不同。类型相同时仍能编译，但实参会错位。"},
       .message = kParameterName,
       .steps = {"Put the function's parameters in the schema's order.",
                 "按 schema 的顺序排列函数的参数。"}},
      {.name = "kernel-type",
       .title = {"Kernel parameter or result of another type", "类型不符的 C++ 参数或返回值"},
       .problem = {"A parameter or the result of the C++ function lacks the type that the schema "
                   "gives it.",
                   "C++ 函数的参数或返回值类型与 schema 不符。"},
       .message = {"{operator}: {?'{parameter}'|the result} must be {expected}, and is {found}",
                   "{operator}：{?'{parameter}' |返回值}应为 {expected}，实际为 {found}"},
       .steps = {"Declare it with the type that the message names, or correct the schema.",
                 "改用消息中给出的类型，或修正 schema。"}},
      {.name = "meta-count",
       .title = {"Meta function with other parameters", "参数不符的 meta 函数"},
       .problem =
           {"The meta function lacks a parameter of the schema, or has one that the schema lacks.",
            "meta 函数缺少 schema 中的参数，或多出了参数。"},
       .message = {"{operator}: {?the meta function cannot be passed '{missing}'|the schema has no "
                   "'{extra}'}",
                   "{operator}：{?meta 函数无法接收 '{missing}'|schema 中没有 '{extra}'}"},
       .steps = {"Give the meta function the schema's parameters.",
                 "让 meta 函数的参数与 schema 一致。"}},
      {.name = "meta-default",
       .title = {"Meta function with another default", "默认值不符的 meta 函数"},
       .problem = {"The dispatcher leaves out an argument that equals its default, so the meta "
                   "function needs the schema's defaults.",
                   "实参等于默认值时分发器会省略它，因此 meta 函数的默认值必须与 schema 一致。"},
       .message = {"{operator}: '{parameter}' defaults to {expected} in the schema, and to "
                   "{?{found}|nothing} here",
                   "{operator}：'{parameter}' 在 schema 中默认为 {expected}，此处{?默认为 "
                   "{found}|没有默认值}"},
       .steps = {"Give the parameter the schema's default.",
                 "为该参数设置与 schema 相同的默认值。"}},
      {.name = "meta-name",
       .title = {"Meta parameter with another name", "名称不符的 meta 参数"},
       .problem = {"A parameter of the meta function is not named as in the schema.",
                   "meta 函数的参数名与 schema 不同。"},
       .message = kParameterName,
       .steps = {"See that it means the same, and name it as the schema does.",
                 "确认两者含义相同，再改用 schema 中的名称。"}},
      {.name = "meta-order",
       .title = {"Meta parameters in another order", "顺序不符的 meta 参数"},
       .problem =
           {"The dispatcher passes arguments by position, so the meta function gets them swapped.",
            "分发器按位置传参，meta 函数收到的实参会错位。"},
       .message = kParameterName,
       .steps = {"Put the meta function's parameters in the schema's order.",
                 "按 schema 的顺序排列 meta 函数的参数。"}},
      {.name = "derivative-schema",
       .title = {"Derivative for another schema", "schema 不符的求导条目"},
       .problem = {"The entry in derivatives.yaml does not repeat the schema that is registered.",
                   "derivatives.yaml 中的条目与已登记的 schema 不一致。"},
       .message = {"{operator}: the schema is {schema}", "{operator}：schema 为 {schema}"},
       .steps = {"Copy the schema into the entry's `name`.",
                 "把 schema 原样写入该条目的 `name`。"}},
      {.name = "derivative-name",
       .title = {"Derivative with an unknown name", "使用了未知名称的求导条目"},
       .problem = {"The entry differentiates an input that is no tensor of the operator, or its "
                   "formula uses a name that the operator lacks.",
                   "条目求导的输入不是该算子的张量，或公式使用了该算子没有的名称。"},
       .message = {"{operator}: {?it has no tensor '{tensor}'|the formula uses '{variable}', which "
                   "the operator does not have}",
                   "{operator}：{?它没有张量 '{tensor}'|公式使用了该算子没有的 '{variable}'}"},
       .steps = {"Use the names of the schema's parameters and results.",
                 "改用 schema 中参数和返回值的名称。"}},
      {.name = "derivative-missing",
       .title = {"Derivative with no backward operator", "缺少反向算子的求导条目"},
       .problem = {"The formula calls a backward operator that has no schema.",
                   "公式调用的反向算子没有 schema。"},
       .message = {"{operator}: the formula calls {backward}, which is not registered",
                   "{operator}：公式调用了未登记的 {backward}"},
       .steps = {"Register the backward operator, or correct its name.",
                 "登记该反向算子，或改正其名称。"}},
      {.name = "derivative-count",
       .title = {"Formula with another number of arguments", "实参个数不符的求导公式"},
       .problem = {"The formula passes more or fewer arguments than the backward operator takes.",
                   "公式传入的实参个数与反向算子不符。"},
       .message = {"{backward}: the schema has {expected} parameters, and this has {found}",
                   "{backward}：schema 有 {expected} 个参数，此处有 {found} 个"},
       .steps =
           {"Pass an argument for each parameter of the backward operator that has no default.",
            "为反向算子每个没有默认值的参数传入实参。"}},
      {.name = "derivative-order",
       .title = {"Formula with swapped arguments", "实参错位的求导公式"},
       .problem =
           {"The formula passes a parameter in the place of another of the backward operator.",
            "公式把某个参数传到了反向算子另一个参数的位置上。"},
       .message = {"{operator}: '{argument}' is passed for '{parameter}' of {backward}",
                   "{operator}：'{argument}' 被传给了 {backward} 的 '{parameter}'"},
       .steps = {"Put the arguments in the order of the backward operator's schema.",
                 "按反向算子 schema 的顺序排列实参。"}},
      {.name = "derivative-type",
       .title = {"Formula with an argument of another type", "实参类型不符的求导公式"},
       .problem = {"An argument of the formula does not convert to the type that the backward "
                   "operator takes.",
                   "公式的实参无法转换为反向算子要求的类型。"},
       .message =
           {"{operator}: '{argument}' is passed for '{parameter}' of {backward}, which is "
            "{expected}",
            "{operator}：'{argument}' 被传给了 {backward} 的 '{parameter}'，其类型为 {expected}"},
       .steps = {"Pass a value of that type, or correct the backward operator's schema.",
                 "传入该类型的值，或修正反向算子的 schema。"}},
      {.name = "page-outdated",
       .title = {"API page that is out of date", "过时的 API 文档页"},
       .problem = {"A page that npuport wrote no longer agrees with the schema or the derivative.",
                   "npuport 生成的文档页已与 schema 或导数定义不一致。"},
       .message = {"{operator}: the page should say '{expected}'",
                   "{operator}：文档页应写作 '{expected}'"},
       .steps = {"Correct the line, or bring the spec up to date and run `npuport op modify "
                 "--scenario interface`.",
                 "改正该行，或更新 spec 后运行 `npuport op modify --scenario interface`。"}},
      {.name = "aclnn-count",
       .title = {"aclnn call with another number of arguments", "实参个数不符的 aclnn 调用"},
       .problem = {"The call passes more or fewer arguments than the API doc's prototype has. No "
                   "compiler checks an aclnn call.",
                   "调用的实参个数与 API 文档中的原型不同。编译器不会检查 aclnn 调用。"},
       .message = {"{operator}: the page has {expected} parameters, and this has {found}",
                   "{operator}：文档有 {expected} 个参数，此处有 {found} 个"},
       .steps = {"Pass each parameter of the GetWorkspaceSize prototype but its last two.",
                 "按 GetWorkspaceSize 原型传入除最后两个以外的每个参数。"}},
      {.name = "aclnn-order",
       .title = {"aclnn call with swapped arguments", "实参错位的 aclnn 调用"},
       .problem = {"The call passes arguments in another order than the API doc's prototype.",
                   "调用的实参顺序与 API 文档中的原型不同。"},
       .message = {"{operator}: '{argument}' is passed for '{parameter}'",
                   "{operator}：'{argument}' 被传给了 '{parameter}'"},
       .steps = {"Put the arguments in the prototype's order.", "按原型的顺序排列实参。"}},
      {.name = "aclnn-type",
       .title = {"aclnn call with an argument of another type", "实参类型不符的 aclnn 调用"},
       .problem = {"Nothing converts an aclnn call's arguments, so a double in the place of a "
                   "float compiles and arrives as noise.",
                   "aclnn 调用的实参不会被转换，因此把 double 当作 float "
                   "传入仍能编译，但收到的是无意义的值。"},
       .message = {"{operator}: '{argument}' is passed for '{parameter}' as {found}, and the page "
                   "has {expected}",
                   "{operator}：'{argument}' 以 {found} 传给 '{parameter}'，而文档中为 {expected}"},
       .steps = {"Convert the value to the prototype's type before the call.",
                 "调用前把该值转换为原型中的类型。"}},
  };
}

}  // namespace npuport
