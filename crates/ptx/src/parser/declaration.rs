//! Declarations of variables and functions.

use super::{Parsed, Parser};
use crate::keywords::{Keyword, Linkage, Space, Type};
use crate::lexer::Kind;
use crate::tree::{Extent, Function, FunctionKind, OperandKind, Run, Variable};

type WrittenLinkage = Option<(Linkage, Extent)>;

impl Parser<'_, '_> {
    pub(super) fn linkage(&mut self) -> WrittenLinkage {
        Linkage::of(self.text()).map(|linkage| (linkage, self.advance()))
    }

    pub(super) fn at_variable(&self) -> bool {
        Space::of(self.text()).is_some() || matches!(self.text(), ".align" | ".attribute")
    }

    /// Reads a declaration up to its `;`.
    pub(super) fn variables(&mut self, linkage: WrittenLinkage) -> Parsed<Run<Variable>> {
        let first = self.module.variables.len();
        let shared = self.specifiers(linkage)?;
        self.separated(|parser| {
            let mut variable = parser.declarator(shared)?;
            if parser.eat(b'=') {
                let first = parser.module.operands.len();
                parser.initialiser()?;
                variable.initialiser = Run::since(first, &parser.module.operands);
            }
            parser.module.variables.push(variable);
            Ok(())
        })?;
        self.semicolon()?;
        Ok(Run::since(first, &self.module.variables))
    }

    /// All that comes before the name of a variable.
    fn specifiers(&mut self, linkage: WrittenLinkage) -> Parsed<Variable> {
        let first = self.module.directives.len();
        self.attributes()?;
        let space = Space::of(self.text()).ok_or_else(|| self.expected("a state space, such as `.param`"))?;
        self.advance();
        // Before PTX 2.2, constants lay in numbered banks.
        if space == Space::Const && self.eat(b'[') {
            self.integer()?;
            self.expect(b']')?;
        }
        self.attributes()?;
        let attributes = Run::since(first, &self.module.directives);
        let width = self.text().strip_prefix(".v").and_then(|width| width.parse().ok());
        let vector = width.map(|width| (width, self.advance()));
        let ty = Type::of(self.text());
        if ty.is_none() && (self.token.kind != Kind::Dotted || self.at_variable() || self.before_type()) {
            return Err(self.expected("a type, such as `.b32`"));
        }
        let type_at = self.advance();
        let first = self.module.directives.len();
        // ptxas also takes the alignment of a parameter after its type.
        while let Some(keyword @ (Keyword::Ptr | Keyword::Align)) = self.keyword().filter(|_| space == Space::Param) {
            self.directive(keyword)?;
        }
        Ok(Variable {
            linkage,
            space,
            attributes,
            vector,
            ty,
            type_at,
            pointer: Run::since(first, &self.module.directives),
            name: Extent::default(),
            count: None,
            dimensions: Run::default(),
            initialiser: Run::default(),
        })
    }

    fn before_type(&self) -> bool {
        Type::of(self.module.text(self.peek().at)).is_some()
    }

    /// Any number of `.align N` and `.attribute(...)`.
    fn attributes(&mut self) -> Parsed {
        loop {
            match self.text() {
                ".align" => drop(self.directive(Keyword::Align)?),
                ".attribute" => {
                    self.advance();
                    self.expect(b'(')?;
                    self.separated(|parser| match parser.keyword() {
                        Some(keyword @ (Keyword::Managed | Keyword::Unified)) => parser.directive(keyword).map(drop),
                        _ => Err(parser.expected("`.managed` or `.unified`")),
                    })?;
                    self.expect(b')')?;
                }
                _ => return Ok(()),
            }
        }
    }

    /// The name of a variable, with its count or its dimensions.
    fn declarator(&mut self, mut variable: Variable) -> Parsed<Variable> {
        variable.name = self.declared_name()?;
        if self.eat(b'<') {
            variable.count = Some(self.integer()?.try_into().unwrap_or(u32::MAX));
            self.expect(b'>')?;
        }
        let first = self.module.operands.len();
        while self.eat(b'[') {
            if self.at(b']') {
                self.push(self.previous.to(self.token.at), OperandKind::Blank);
            } else {
                self.push_integer()?;
            }
            self.expect(b']')?;
        }
        variable.dimensions = Run::since(first, &self.module.operands);
        Ok(variable)
    }

    /// The token at the cursor and those that touch it, as far as their writer may have meant one name.
    pub(super) fn name_like(&self) -> Extent {
        // The bound keeps the time linear, as this is asked at every operand.
        const MOST_TOKENS: usize = 64;
        let is_part = |kind| {
            matches!(kind, Kind::Word | Kind::Dotted | Kind::Number | Kind::String | Kind::Mark(b'-' | b'@' | b'?'))
        };
        let mut at = self.token.at;
        let mut lexer = self.lexer;
        if !is_part(self.token.kind) {
            return Extent { end: at.start, ..at };
        }
        for _ in 0..MOST_TOKENS {
            let next = lexer.next();
            if next.at.start != at.end || !(is_part(next.kind) || self.module.text(next.at) == ".") {
                break;
            }
            at.end = next.at.end;
        }
        at
    }

    /// A name where it is declared. One that is no identifier is kept whole, for a rule to report.
    fn declared_name(&mut self) -> Parsed<Extent> {
        let at = self.name_like();
        let is_keyword = self.token.kind == Kind::Dotted && at == self.token.at && self.peek().kind != Kind::Mark(b'[');
        if at.start == at.end || is_keyword && (self.at_variable() || Type::of(self.text()).is_some()) {
            return Err(self.expected("a name"));
        }
        if at != self.token.at || self.token.kind != Kind::Word {
            self.odd_names.insert(self.module.text(at));
        }
        self.resume_at(at.end);
        Ok(at)
    }

    /// Reads a top-level `.entry` or `.func`, and returns its index.
    pub(super) fn function(&mut self, linkage: WrittenLinkage) -> Parsed<u32> {
        let start = self.token.at;
        let mut function =
            blank_function(if self.text() == ".entry" { FunctionKind::Entry } else { FunctionKind::Func });
        function.linkage = linkage;
        if let Err(reported) = self.signature(&mut function) {
            // The body may hold errors of its own.
            while !self.is_done() && !self.at(b'{') && !self.at(b';') && !self.at_item() {
                self.advance();
            }
            if !self.at(b'{') {
                return Err(reported);
            }
            self.note_skipped(start);
        }
        if self.at(b'{') {
            function.body = Some(self.body(function.name));
        } else if !self.eat(b';') && !self.may_follow_declaration() {
            return Err(self.expected("`{` or `;`"));
        }
        self.module.functions.push(function);
        Ok(self.module.functions.len() as u32 - 1)
    }

    /// The `;` of a function's declaration is optional. A token that can only be in a body means that `{` is missing.
    fn may_follow_declaration(&self) -> bool {
        let in_body = matches!(self.text(), ".reg" | ".local" | ".param" | ".loc");
        self.token.kind == Kind::End || (self.token.kind == Kind::Dotted && !in_body)
    }

    /// Reads a prototype or a function without a body, and returns its index.
    pub(super) fn declaration(&mut self, kind: FunctionKind, linkage: WrittenLinkage) -> Parsed<u32> {
        let mut function = Function { linkage, ..blank_function(kind) };
        self.signature(&mut function)?;
        self.semicolon()?;
        self.module.functions.push(function);
        Ok(self.module.functions.len() as u32 - 1)
    }

    fn signature(&mut self, function: &mut Function) -> Parsed {
        self.advance();
        let first = self.module.directives.len();
        self.attributes()?;
        function.attributes = Run::since(first, &self.module.directives);
        if function.kind != FunctionKind::Entry {
            function.results = self.parameters()?;
        }
        function.name = self.declared_name()?;
        function.parameters = self.parameters()?;
        let first = self.module.directives.len();
        while let Some(keyword) = self.keyword().filter(|&keyword| follows_parameters(keyword)) {
            self.directive(keyword)?;
        }
        function.directives = Run::since(first, &self.module.directives);
        Ok(())
    }

    /// A list in parentheses, if there is one.
    fn parameters(&mut self) -> Parsed<Run<Variable>> {
        let first = self.module.variables.len();
        if self.eat(b'(') && !self.eat(b')') {
            self.separated(|parser| {
                let specifiers = parser.specifiers(None)?;
                let parameter = parser.declarator(specifiers)?;
                parser.module.variables.push(parameter);
                Ok(())
            })?;
            if !self.eat(b')') {
                return Err(self.expected("`,` or `)`"));
            }
        }
        Ok(Run::since(first, &self.module.variables))
    }
}

fn blank_function(kind: FunctionKind) -> Function {
    Function {
        kind,
        linkage: None,
        name: Extent::default(),
        attributes: Run::default(),
        results: Run::default(),
        parameters: Run::default(),
        directives: Run::default(),
        body: None,
    }
}

fn follows_parameters(keyword: Keyword) -> bool {
    use Keyword as K;
    matches!(
        keyword,
        K::MaxNReg
            | K::LocalMaxNReg
            | K::MaxNTid
            | K::ReqNTid
            | K::MinNCtaPerSm
            | K::MaxNCtaPerSm
            | K::NoReturn
            | K::ReqNCtaPerCluster
            | K::ExplicitCluster
            | K::MaxClusterRank
            | K::MinPerCtaMemory
            | K::BlocksAreClusters
            | K::AbiPreserve
            | K::AbiPreserveControl
            | K::Language
            | K::Pragma
    )
}
