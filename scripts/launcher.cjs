#!/usr/bin/env node
// Compiling the program would take half of a small run, so the build stores its bytecode.
// V8 itself sets aside bytecode that another version made.
const { readFileSync } = require('node:fs');
const { Script } = require('node:vm');

const filename = `${__dirname}/program.cjs`;
const cachedData = readFileSync(`${__dirname}/program.bytecode`);
module.exports = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
module.exports.runInThisContext()(require);
