//! Classifies the row given after the model file: `classify iris.dsc 6.0 2.9 4.5 1.5`.

use std::ffi::{c_char, c_int, c_void, CStr, CString};

// These declarations repeat those of discriminant.h. A status of 0 is success.
#[link(name = "discriminant")]
unsafe extern "C" {
    fn discriminant_load(path: *const c_char, model: *mut *mut c_void) -> c_int;
    fn discriminant_free(model: *mut c_void);
    fn discriminant_features(model: *const c_void) -> usize;
    fn discriminant_predict(model: *const c_void, x: *const f64, n: usize, k: *mut i32) -> c_int;
    fn discriminant_label(model: *const c_void, k: i32) -> *const c_char;
    fn discriminant_last_error() -> *const c_char;
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Model(*mut c_void);

impl Model {
    fn load(path: &str) -> Result<Model> {
        let (path, mut model) = (CString::new(path)?, std::ptr::null_mut());
        if unsafe { discriminant_load(path.as_ptr(), &mut model) } != 0 {
            return Err(unsafe { CStr::from_ptr(discriminant_last_error()) }.to_string_lossy().into());
        }
        Ok(Model(model))
    }

    fn predict(&self, x: &[f64]) -> Result<&str> {
        let mut k = 0;
        if unsafe { discriminant_predict(self.0, x.as_ptr(), x.len(), &mut k) } != 0 {
            let features = unsafe { discriminant_features(self.0) };
            return Err(format!("give {features} finite values").into());
        }
        let label = unsafe { discriminant_label(self.0, k) };
        if label.is_null() {
            return Err("the model has no labels".into());
        }
        Ok(unsafe { CStr::from_ptr(label) }.to_str()?)
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        unsafe { discriminant_free(self.0) }
    }
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let model = Model::load(&arguments.next().ok_or("give a model file and a row")?)?;
    let row: Vec<f64> = arguments.map(|text| text.parse()).collect::<std::result::Result<_, _>>()?;
    println!("{}", model.predict(&row)?);
    Ok(())
}
