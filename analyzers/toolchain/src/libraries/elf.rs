//! Reading the symbol tables of shared libraries, objects and archives. Only the tables are read.

use forelink_model::{Binding, FilePath};
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::archive::ArchiveFile;
use object::read::elf::{Dyn, FileHeader, SectionHeader, Sym};
use object::read::{ReadCache, ReadRef};
use object::{LittleEndian as LE, StringTable};

use super::LibraryKind;
use super::contents::{Contents, Member};

type Header = FileHeader64<LE>;

/// Completes a sentence that starts with the file's name.
pub type Problem = &'static str;

pub const DAMAGED: Problem = "is truncated or damaged";

/// Names that overlap in their table could otherwise add up to any size.
const MAX_NAME_BYTES: usize = 256 << 20;

/// A symbol of a table.
pub struct Entry<'a> {
    pub name: &'a str,
    pub is_defined: bool,
    pub binding: Binding,
}

pub struct Elf<'a, R: ReadRef<'a>> {
    data: R,
    sections: &'a [SectionHeader64<LE>],
    section_names: usize,
    is_shared: bool,
}

impl<'a, R: ReadRef<'a>> Elf<'a, R> {
    pub fn parse(data: R) -> Result<Self, Problem> {
        let header = Header::parse(data).map_err(|_| "is no 64-bit ELF file")?;
        header.endian().map_err(|_| "is for another kind of machine")?;
        let sections = header.section_headers(LE, data).map_err(|_| DAMAGED)?;
        let section_names = header.shstrndx(LE, data).map_err(|_| DAMAGED)? as usize;
        Ok(Self { data, sections, section_names, is_shared: header.e_type(LE) == elf::ET_DYN })
    }

    fn strings(&self, section: usize) -> Result<StringTable<'a>, Problem> {
        let bytes =
            self.sections.get(section).and_then(|section| section.data(LE, self.data).ok()).ok_or(DAMAGED)?;
        Ok(StringTable::new(bytes))
    }

    /// Visits the symbols that other files can see or must supply.
    pub fn symbols(&self, mut visit: impl FnMut(Entry<'a>)) -> Result<(), Problem> {
        let wanted = if self.is_shared { elf::SHT_DYNSYM } else { elf::SHT_SYMTAB };
        let Some(table) = self.sections.iter().find(|section| section.sh_type(LE) == wanted) else {
            return Ok(());
        };

        let symbols: &[elf::Sym64<LE>] = table.data_as_array(LE, self.data).map_err(|_| DAMAGED)?;
        let names = self.strings(table.sh_link(LE) as usize)?;
        let versions =
            self.sections.iter().find(|section| self.is_shared && section.sh_type(LE) == elf::SHT_GNU_VERSYM);
        let versions = versions.and_then(|section| section.data(LE, self.data).ok()).unwrap_or(&[]);
        let mut bytes_left = MAX_NAME_BYTES;

        for (index, symbol) in
            symbols.iter().enumerate().filter(|(_, symbol)| symbol.st_bind() != elf::STB_LOCAL)
        {
            let name = symbol.name(LE, names).map_err(|_| DAMAGED)?;
            bytes_left = bytes_left.checked_sub(name.len()).ok_or(DAMAGED)?;
            let is_defined = !symbol.is_undefined(LE);
            // The top bit marks an old version, which is kept for old programs and serves no new link.
            let is_hidden = is_defined && versions.get(index * 2 + 1).is_some_and(|high| high & 0x80 != 0);
            let binding = match symbol.st_bind() {
                _ if symbol.is_common(LE) => Binding::Common,
                elf::STB_GLOBAL => Binding::Strong,
                _ => Binding::Weak,
            };
            if let Some(name) = std::str::from_utf8(name).ok().filter(|name| !name.is_empty() && !is_hidden) {
                visit(Entry { name: name.split('@').next().unwrap_or(name), is_defined, binding });
            }
        }
        Ok(())
    }

    fn section_range(&self, name: &str) -> Option<(u64, u64)> {
        let names = self.strings(self.section_names).ok()?;
        self.sections
            .iter()
            .find(|section| section.name(LE, names).is_ok_and(|found| found == name.as_bytes()))?
            .file_range(LE)
    }

    fn read_needs(&self, contents: &mut Contents) -> Result<(), Problem> {
        let Some(section) = self.sections.iter().find(|section| section.sh_type(LE) == elf::SHT_DYNAMIC)
        else {
            return Ok(());
        };

        let entries: &[elf::Dyn64<LE>] = section.data_as_array(LE, self.data).map_err(|_| DAMAGED)?;
        let names = self.strings(section.sh_link(LE) as usize)?;
        for entry in entries.iter().take(usize::from(u16::MAX)).filter(|entry| entry.is_string(LE)) {
            let text = entry
                .string(LE, names)
                .ok()
                .and_then(|text| std::str::from_utf8(text).ok())
                .ok_or(DAMAGED)?;
            match entry.tag(LE) {
                elf::DT_NEEDED => contents.needed.push(text.into()),
                elf::DT_RUNPATH | elf::DT_RPATH => text.clone_into(&mut contents.run_path),
                _ => {}
            }
        }
        Ok(())
    }

    /// Adds this file, which starts at `offset` in `file`, as a member.
    fn add_to(
        &self,
        contents: &mut Contents,
        name: &str,
        file: FilePath,
        offset: u64,
    ) -> Result<(), Problem> {
        let mut imports = Vec::new();
        self.symbols(|Entry { name, is_defined, binding }| match is_defined {
            true => contents.define(name, binding),
            false => imports.push((name.into(), binding == Binding::Weak)),
        })?;
        // Only an object with relocatable device code refers to its registration.
        let is_relocatable =
            imports.iter().any(|(name, _): &(Box<str>, _)| name.starts_with("__cudaRegisterLinkedBinary"));
        let fatbin = is_relocatable.then(|| self.section_range("__nv_relfatbin")).flatten();
        let fatbin = fatbin.map(|(start, size)| (file, offset.saturating_add(start), size));
        contents.members.push(Member { name: name.to_owned(), imports, fatbin });
        Ok(())
    }
}

pub fn open(path: FilePath) -> Result<ReadCache<std::fs::File>, Problem> {
    let is_file = path.as_path().metadata().is_ok_and(|found| found.is_file());
    is_file
        .then(|| std::fs::File::open(path.as_path()).ok())
        .flatten()
        .map(ReadCache::new)
        .ok_or("cannot be read")
}

/// `None` for a file that is neither ELF nor an archive, and so may be a linker script.
pub fn read<'a>(data: impl ReadRef<'a>, path: FilePath) -> Result<Option<(LibraryKind, Contents)>, Problem> {
    let mut contents = Contents::default();
    let kind = match data.read_bytes_at(0, 4) {
        Ok(b"\x7fELF") => {
            let elf = Elf::parse(data)?;
            elf.add_to(&mut contents, path.file_name(), path, 0)?;
            elf.read_needs(&mut contents)?;
            if elf.is_shared { LibraryKind::Shared } else { LibraryKind::Object }
        }
        Ok(b"!<ar" | b"!<th") => {
            read_archive(data, path, &mut contents)?;
            LibraryKind::Archive
        }
        _ => return Ok(None),
    };

    if contents.defines("__gnu_lto_slim") {
        return Err("holds only code for link-time optimisation");
    }
    Ok(Some((kind, contents)))
}

fn read_archive<'a>(data: impl ReadRef<'a>, path: FilePath, contents: &mut Contents) -> Result<(), Problem> {
    for member in ArchiveFile::parse(data).map_err(|_| DAMAGED)?.members() {
        let member = member.map_err(|_| DAMAGED)?;
        let name = String::from_utf8_lossy(member.name());
        if member.is_thin() {
            let file = path.parent().join(&name);
            let data = open(file).map_err(|_| "is a thin archive whose members are gone")?;
            Elf::parse(&data)?.add_to(contents, file.file_name(), file, 0)?;
            continue;
        }
        let (offset, size) = member.file_range();
        let window = Window { data, offset, size };
        match window.read_bytes_at(0, size.min(4)) {
            Ok(b"\x7fELF") => Elf::parse(window)?.add_to(contents, &name, path, offset)?,
            Ok([b'B', b'C', ..]) => return Err("holds only code for link-time optimisation"),
            // Some builds put Fortran modules and other data into their archives.
            Ok(_) => {}
            Err(()) => return Err(DAMAGED),
        }
    }
    Ok(())
}

/// One member of an archive.
#[derive(Clone, Copy)]
struct Window<R> {
    data: R,
    offset: u64,
    size: u64,
}

impl<'a, R: ReadRef<'a>> ReadRef<'a> for Window<R> {
    fn len(self) -> Result<u64, ()> {
        Ok(self.size)
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        offset.checked_add(size).filter(|end| *end <= self.size).ok_or(())?;
        self.data.read_bytes_at(self.offset.checked_add(offset).ok_or(())?, size)
    }

    fn read_bytes_at_until(self, range: std::ops::Range<u64>, delimiter: u8) -> Result<&'a [u8], ()> {
        let bytes = self.read_bytes_at(range.start, range.end.checked_sub(range.start).ok_or(())?)?;
        bytes.get(..memchr::memchr(delimiter, bytes).ok_or(())?).ok_or(())
    }
}
