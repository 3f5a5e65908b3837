// Message templates. In one, braces stand for:
//
//   {name}                a field; a list is joined by commas
//   {name:or} {name:and}  a list, as "a, b or c"
//   {?A|B}                the first alternative whose fields are all set, or nothing
//   {*name|SEP|A}         A for each item of the list `name`; in A, every list gives that item
//   {>phrase}             one of the rule's phrases
//   {@name}               the phrase that the field `name` names
//
// A field's value is never read as a template.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/diagnostic.h"

namespace npuport {

/// Words for the user, in both languages of the report.
struct Text {
  std::string_view en;
  std::string_view zh;

  std::string_view in(Lang lang) const { return lang == Lang::zh ? zh : en; }
};

/// A named part of a message, or one of several forms of it.
struct Phrase {
  std::string_view name;
  Text text;
  /// Whether there is anything to do about a diagnostic whose field `case` names this phrase.
  bool needs_remedy = true;
};

std::string format_message(Text message, std::span<const Phrase> phrases, const Fields& fields,
                           Lang lang);

}  // namespace npuport
