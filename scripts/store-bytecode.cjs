// Runs a command of the program, and stores all that V8 has compiled by its end.
const { writeFileSync } = require('node:fs');

const script = require(process.env.LAUNCHER);
process.on('exit', () => writeFileSync(process.env.BYTECODE, script.createCachedData()));
