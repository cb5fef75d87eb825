-- Neovim knows no type for CUDA Fortran, HIP or job scripts, and takes make.inc for POV-Ray.
vim.filetype.add({
  extension = { cuf = 'fortran', CUF = 'fortran', hip = 'cpp', slurm = 'sh', sbatch = 'sh', pbs = 'sh' },
  filename = { ['make.inc'] = 'make' },
  pattern = { ['make%.inc%..*'] = 'make' },
})

vim.api.nvim_create_user_command('ForelinkExplain', function()
  require('forelink').explain()
end, { desc = 'Show the page of the rule that reports this line' })

vim.api.nvim_create_user_command('ForelinkGaps', function()
  require('forelink').gaps()
end, { desc = 'List what forelink could not check' })

vim.api.nvim_create_user_command('ForelinkRename', function(command)
  require('forelink').rename(command.fargs[1])
end, { nargs = '?', desc = 'Rename a link symbol in every language' })
