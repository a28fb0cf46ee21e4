// Python's expression syntax. The caller has blanked comments and split the statements.
// No two alternatives share a prefix longer than a name, so parsing takes linear time without a cache,
// and runs of operators are loops, so only brackets deepen the stack.

{
  const node = (kind, fields, start = range().start) => ({ kind, ...fields, at: options.span(start, range().end) });
  const between = (first, last) => ({ start: first.at.start, end: last.at.end });
  const binary = (op, left, right) => ({ kind: "binary", op, left, right, at: between(left, right) });
  const foldLeft = (head, tail) => tail.reduce((left, [op, right]) => binary(op, left, right), head);
  const prefixed = (signs, last) =>
    signs.reduceRight((operand, sign) => ({ kind: "unary", op: sign.op, operand, at: between(sign, operand) }), last);
}

Statement
  = _ Control? head:Expression tail:(_ "," _ @Expression)* (_ ",")? right:(_ @Assign _ @Expression)? _ Stray? {
      if (right === null) return { targets: [], op: "", value: tail.length > 0 ? node("tuple", { items: [head, ...tail] }) : head };
      const targets = head.kind === "tuple" && tail.length === 0 ? head.items : [head, ...tail];
      return { targets, op: right[0], value: right[1] };
    }

Condition = _ @Expression _ Stray?

Tensor
  = _ type:Name TypeSlip? _ "[" _ star:("*" _)? shape:Sizes _ "]" fallback:(_ "=" _ @Expression)? _ {
      return { type, starred: star !== null && shape.length > 0, shape, fallback };
    }

TypeSlip "`[`"
  = "." Word { error("A type stands alone, with no module, as in `f32[M, N]`."); }
  / _ "(" { error("A shape goes in square brackets, as in `f32[M, N]`."); }

Sizes = sizes:Size|.., _ "," _| (_ ",")? { return sizes; }

Size
  = "*" { error("Only the first axis may be starred."); }
  / "..." { error("Write `*M`, with a name of your choice, for any number of leading axes."); }
  / Expression

Param = _ type:Name fallback:(_ "=" _ @Expression)? _ { return { type, fallback }; }

Assign "`=`"
  = $("=" !"=") / "+="
  / op:$("**" / "//" / "<<" / ">>" / [-*/%&|^:]) "=" { error(`There is no \`${op}=\`. A statement uses \`=\` or \`+=\`.`); }

Control "a value"
  = word:$("for" / "if" / "while" / "def" / "import" / "from" / "return" / "else" / "elif" / "assert") !NamePart {
      error(`There are no \`${word}\` statements. Define each tensor by its elements, as in \`y[i] = x[i] + 1\`.`);
    }

Stray "an operator"
  = ForWord { error("A generator needs brackets: `sum(x[i] for i in range(N))`, or `y[i] = (x[i] for i in range(N))`."); }

Expression
  = head:Or tail:(_ IfWord _ @Or _ Else _ @Or)* {
      const values = [head, ...tail.map(([, value]) => value)];
      return tail.reduceRight(
        (ifFalse, [condition], n) => ({ kind: "conditional", condition, ifTrue: values[n], ifFalse, at: between(values[n], ifFalse) }),
        values.at(-1),
      );
    }

Else = ElseWord / "" { error("A conditional needs its `else`, as in `a if condition else b`."); }

Or = head:And tail:(_ @OrOperator _ @And)* { return foldLeft(head, tail); }
And = head:Not tail:(_ @AndOperator _ @Not)* { return foldLeft(head, tail); }
Not = signs:(@NotSign _)* operand:Comparison { return prefixed(signs, operand); }

Comparison
  = head:BitOr tail:(_ @Comparator _ @BitOr)* {
      if (tail.length === 0) return head;
      return node("compare", { ops: tail.map(([op]) => op), operands: [head, ...tail.map(([, operand]) => operand)] });
    }

BitOr = head:BitXor tail:(_ @BitOrOperator _ @BitXor)* { return foldLeft(head, tail); }
BitXor = head:BitAnd tail:(_ @BitXorOperator _ @BitAnd)* { return foldLeft(head, tail); }
BitAnd = head:Shift tail:(_ @BitAndOperator _ @Shift)* { return foldLeft(head, tail); }
Shift = head:Sum tail:(_ @ShiftOperator _ @Sum)* { return foldLeft(head, tail); }
Sum = head:Product tail:(_ @SumOperator _ @Product)* { return foldLeft(head, tail); }
Product = head:Power tail:(_ @ProductOperator _ @Power)* { return foldLeft(head, tail); }

Power
  = factors:((@Sign _)* Postfix)|1.., _ PowerOperator _| {
      return factors.reduceRight(
        (exponent, [signs, base]) => prefixed(signs, exponent === null ? base : binary("**", base, exponent)),
        null,
      );
    }

OrOperator "an operator" = $("or" !NamePart) / "||" { error("Write `or` for `||`."); }
AndOperator "an operator" = $("and" !NamePart) / "&&" { error("Write `and` for `&&`."); }
Comparator "an operator"
  = "<=" / ">=" / "==" / "!=" / $("<" !"<") / $(">" !">")
  / "?" { error("A conditional is written `a if condition else b`."); }
BitOrOperator "an operator" = $("|" ![|=])
BitXorOperator "an operator" = $("^" !"=")
BitAndOperator "an operator" = $("&" ![&=])
ShiftOperator "an operator" = $(("<<" / ">>") !"=")
SumOperator "an operator" = $([-+] !"=")
ProductOperator "an operator"
  = $(("*" !"*" / "//" / "/" / "%") !"=")
  / "@" { error("There is no `@`. Write the product out: `sum(a[m, k] * b[k, n] for k in range(K))`."); }
PowerOperator "an operator" = "**" !"="
Sign "a value" = op:[-+~] { return node("sign", { op }); }
NotSign "a value" = "not" !NamePart { return node("sign", { op: "not" }); } / "!" !"=" { error("Write `not` for `!`."); }

Postfix = @Primary (_ Trailer)?

Trailer "an operator"
  = "[" { error("Put all the subscripts in one pair of brackets, after a name: `x[i, j]`."); }
  / "." name:Word { error(`There are no attributes or methods such as \`.${name}\`. Sizes have names, and functions are called as in \`exp(x[i])\`.`); }

Primary
  = Number
  / Module
  / callee:Name call:(_ @CallArguments)? indices:(_ @Subscripts)? {
      if (call === null) return indices === null ? callee : node("subscript", { target: callee, indices: indices.items });
      const target = { kind: "call", callee, ...call, at: between(callee, call) };
      return indices === null ? target : node("subscript", { target, indices: indices.items });
    }
  / OpenBracket _ head:Argument tail:(_ "," _ @Expression)* comma:(_ ",")? _ ")" {
      return tail.length === 0 && comma === null ? { ...head, at: node("group", {}).at } : node("tuple", { items: [head, ...tail] });
    }
  / Unsupported

OpenBracket "a value" = "("

Module "a value"
  = module:$("torch" / "numpy" / "np" / "math" / "jnp" / "tl" / "F") path:("." @Word)+ {
      error(`There are no modules such as \`${module}\`. Write \`${path.at(-1)}\` by itself, if the language has it.`);
    }

Unsupported "a value"
  = "[" { error("There are no lists. A reduction takes a bare generator: `sum(x[i] for i in range(N))`."); }
  / ["'] { error("There are no strings. Infinity is `inf`, and types are written without quotes."); }

CallArguments
  = Open _ items:(Keyword / Argument)|.., _ "," _| (_ ",")? _ ")" {
      const firstKeyword = items.findIndex((item) => item.kind === "keyword");
      const args = items.filter((item) => item.kind !== "keyword");
      if (firstKeyword !== -1 && firstKeyword < args.length) error("Arguments by name come after the others.");
      return { args, keywords: items.slice(args.length), at: node("arguments", {}).at };
    }

Open "an operator" = "("
OpenSquare "an operator" = "["

Keyword = name:KeywordName _ value:Expression { return { kind: "keyword", name, value }; }
KeywordName "a value" = @Name _ "=" !"="

Argument
  = body:Expression clauses:(_ @For @(_ @(For / If))*)? {
      return clauses === null ? body : node("generator", { body, clauses: clauses.flat() });
    }

For = ForWord _ index:Index _ InWord _ range:Or { return { kind: "for", index, range }; }
If = IfWord _ condition:Or { return { kind: "if", condition }; }
Index = @Name (_ OneIndex)?
OneIndex "`in`" = "," { error("Give each index its own clause: `for i in range(M) for j in range(N)`."); }

Subscripts = OpenSquare _ items:Subscript|.., _ "," _| (_ ",")? _ "]" { return { items }; }
Subscript = Slice? @Expression (_ Slice)?
Slice "space"
  = (":" / "...") { error("There are no slices. Give every axis an index, and reduce over a generator: `sum(x[m, n] for n in range(N))`."); }

Number "a value"
  = digits:$("0" ([xX] ("_"? [0-9a-fA-F])+ / [bB] ("_"? [01])+ / [oO] ("_"? [0-7])+)) {
      return node("integer", { value: BigInt(digits.replaceAll("_", "")) });
    }
  / digits:$((Digits ("." Digits?)? / "." Digits) ([eE] [-+]? Digits)?) {
      const plain = digits.replaceAll("_", "");
      return /^\d+$/.test(plain) ? node("integer", { value: BigInt(plain) }) : node("float", { value: Number(plain) });
    }

Digits = [0-9] ("_"? [0-9])*

Name "a value" = name:Word !{ return options.keywords.has(name); } { return node("name", { name }); }
Word = $([A-Za-z_] NamePart*)
NamePart = [A-Za-z0-9_]

ForWord "`for`" = "for" !NamePart
IfWord "an operator" = "if" !NamePart
ElseWord "`else`" = "else" !NamePart
InWord "`in`" = "in" !NamePart

_ "space" = [ \t\n\f]*
