import { Argument, type Command } from 'commander';

/** Each asks the program itself, so it never falls behind the commands. With no answer, the shell offers files. */
const SCRIPTS = {
  bash: `_tideway() { COMPREPLY=($(tideway __complete "\${COMP_WORDS[@]:1:COMP_CWORD}")); }
complete -o default -F _tideway tideway`,
  zsh: `#compdef tideway
_tideway() {
  local -a found=(\${(f)"$(tideway __complete "\${(@)words[2,CURRENT]}")"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _tideway tideway`,
  fish: `complete -c tideway -a '(tideway __complete (commandline -opc)[2..] (commandline -ct | string collect --allow-empty))'`,
};

export function defineCompletion(program: Command): void {
  program
    .command('completion')
    .description('print the script that completes commands and flags in a shell')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => console.log(SCRIPTS[shell]));
  program
    .command('__complete', { hidden: true })
    .argument('[words...]')
    .helpOption(false)
    .allowUnknownOption()
    .action((words: string[]) => {
      const candidates = candidatesAfter(program, words.slice(0, -1), words.at(-1) ?? '');
      for (const candidate of candidates) if (candidate.startsWith(words.at(-1) ?? '')) console.log(candidate);
    });
}

function candidatesAfter(program: Command, before: readonly string[], typed: string): readonly string[] {
  const help = program.createHelp();
  const command = before.length === 0 ? program : program.commands.find((each) => each.name() === before[0]);
  if (!command) return [];
  const last = command.options.find(({ long, short }) => [long, short].includes(before.at(-1) ?? ''));
  if (last?.required) return last.argChoices ?? [];
  if (typed.startsWith('-')) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  if (command === program) return help.visibleCommands(program).map((each) => each.name());
  return command.registeredArguments[0]?.argChoices ?? [];
}
