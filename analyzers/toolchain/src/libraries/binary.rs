//! A program or shared library that exists, as the loader reads it.

use forelink_model::{FilePath, GpuTarget};
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::ReadRef;
use object::read::elf::{Dyn, FileHeader, SectionHeader, Sym};
use rustc_hash::FxHashSet;

use super::elf::{DAMAGED, Problem, open};

/// The device code of a larger section is not looked at.
const MAX_FATBIN_BYTES: u64 = 256 << 20;

#[derive(Debug, Default)]
pub struct Binary {
    pub machine: u16,
    pub is_program: bool,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
    pub exports: FxHashSet<String>,
    /// Without the weak ones.
    pub imports: Vec<String>,
    pub versions: FxHashSet<String>,
    /// Each library's name, and a version that it must define.
    pub needed_versions: Vec<(String, String)>,
    pub gpu_targets: Vec<GpuTarget>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Binary {
    pub fn is_at(path: FilePath) -> bool {
        open(path).is_ok_and(|data| (&data).read_bytes_at(0, 4) == Ok(b"\x7fELF"))
    }

    /// The error completes a sentence that starts with the file's name.
    pub fn read(path: FilePath, wants_gpus: bool) -> Result<Self, Problem> {
        let data = &open(path)?;
        let header = FileHeader64::<LE>::parse(data).map_err(|_| "is no 64-bit ELF file")?;
        header.endian().map_err(|_| "is for another kind of machine")?;
        if header.e_type(LE) == elf::ET_REL {
            return Err("is an object file, and no program or shared library");
        }
        if header.e_shoff(LE) == 0 {
            return Err("has had its section headers removed");
        }
        Self::read_sections(header, data, wants_gpus).map_err(|_| DAMAGED)
    }

    fn read_sections<'a>(
        header: &FileHeader64<LE>,
        data: impl ReadRef<'a>,
        wants_gpus: bool,
    ) -> object::Result<Self> {
        let sections = header.sections(LE, data)?;
        let has_interpreter = sections.section_by_name(LE, b".interp").is_some();
        let mut binary = Self { machine: header.e_machine(LE).0, ..Self::default() };

        if let Some((entries, link)) = sections.dynamic(LE, data)? {
            let names = sections.strings(LE, data, link)?;
            for entry in entries.iter().filter(|entry| entry.is_string(LE)) {
                let value = text(entry.string(LE, names)?);
                match entry.tag(LE) {
                    elf::DT_NEEDED => binary.needed.push(value),
                    elf::DT_SONAME => binary.soname = Some(value),
                    elf::DT_RPATH => binary.rpath = Some(value),
                    elf::DT_RUNPATH => binary.runpath = Some(value),
                    _ => {}
                }
            }
        }
        binary.is_program = header.e_type(LE) == elf::ET_EXEC || has_interpreter && binary.soname.is_none();

        let symbols = sections.symbols(LE, data, elf::SHT_DYNSYM)?;
        // One read of the whole table is far quicker than one for each name.
        let names: object::StringTable = match sections.section(symbols.string_section()) {
            Ok(section) => object::StringTable::new(section.data(LE, data)?),
            Err(_) => object::StringTable::default(),
        };
        for symbol in symbols.iter().filter(|symbol| symbol.st_bind() != elf::STB_LOCAL) {
            let name = text(symbol.name(LE, names)?);
            if !symbol.is_undefined(LE) {
                binary.exports.insert(name);
            } else if symbol.st_bind() != elf::STB_WEAK {
                binary.imports.push(name);
            }
        }

        if let Some((mut definitions, _)) = sections.gnu_verdef(LE, data)? {
            while let Some((_, mut own)) = definitions.next()? {
                if let Some(version) = own.next()? {
                    binary.versions.insert(text(version.name(LE, names)?));
                }
            }
        }
        if let Some((mut needs, _)) = sections.gnu_verneed(LE, data)? {
            while let Some((need, mut versions)) = needs.next()? {
                while let Some(version) = versions.next()? {
                    binary
                        .needed_versions
                        .push((text(need.file(LE, names)?), text(version.name(LE, names)?)));
                }
            }
        }

        if let Some((_, section)) = sections.section_by_name(LE, b".nv_fatbin")
            && wants_gpus
            && section.sh_size(LE) <= MAX_FATBIN_BYTES
        {
            binary.gpu_targets = super::fatbin::targets(section.data(LE, data)?).unwrap_or_default();
        }
        Ok(binary)
    }
}
